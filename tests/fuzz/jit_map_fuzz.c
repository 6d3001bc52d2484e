// SPDX-License-Identifier: GPL-2.0-or-later
/* Any /tmp/perf-PID.map gives named symbols that do not overlap. */
#include "daemon/collect/jit_map.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(jit_map_free) struct jit_map map = { 0 };
	uint64_t previous_end = 0;

	/* In two parts, as when the JIT is still writing. */
	size_t done = jit_map_parse(&map, (const char *)data, size / 2);

	done += jit_map_parse(&map, (const char *)data + done, size - done);
	REQUIRE(done <= size);
	vec_for_each(symbol, &map.symbols) {
		struct image_symbol found;

		REQUIRE(symbol->start >= previous_end && *symbol->name);
		previous_end = symbol->start + symbol->size;
		REQUIRE(previous_end > symbol->start);
		REQUIRE(jit_map_find(&map, previous_end - 1, &found));
		REQUIRE(found.name == symbol->name ||
			jit_map_is_unfinished(&map, previous_end - 1));
	}
	return 0;
}
