// SPDX-License-Identifier: GPL-2.0-or-later
/* An ELF file's machine code: A32, Thumb, A64 or x86-64. */
#include "tests/fuzz/image_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	query_image(data, size, true);
	return 0;
}
