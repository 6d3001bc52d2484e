// SPDX-License-Identifier: GPL-2.0-or-later
/* An ELF file's headers, symbols and unwind tables: EXIDX above all, and .eh_frame's index. */
#include "tests/fuzz/image_queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	query_image(data, size, false);
	return 0;
}
