// SPDX-License-Identifier: GPL-2.0-or-later
/* Scrubbing any bytes, as any instruction set, only clears bits. */
#include "daemon/collect/code_scrubber.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum instruction_set set = SET_DATA; size && set < SET_COUNT; set++) {
		AUTO(free) struct scrubbed_place *places = calloc(size, sizeof(*places));
		AUTO(free) uint8_t *code = malloc(size);

		REQUIRE(places && code);
		memcpy(code, data, size);
		REQUIRE(code_scrub(set, 0xc0100000, code, size, places) <= size);
		for (size_t at = 0; at < size; at++)
			REQUIRE(!(code[at] & ~data[at]));
	}
	return 0;
}
