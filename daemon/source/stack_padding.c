// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/stack_padding.h"

#include <string.h>

/* A cell is its own offset in hex, and a comma. */
#define CELL_SIZE 8

char *stack_padding_make(uint32_t size)
{
	char *text = calloc(1, roundup(size, CELL_SIZE) + 1);

	/* Not by printf(), whose milliseconds would count as the command's. */
	for (uint32_t offset = 0; text && offset < size; offset += CELL_SIZE) {
		char *digit = text + offset + CELL_SIZE - 1;

		memset(text + offset, '0', CELL_SIZE);
		*digit = ',';
		for (uint32_t rest = offset; rest; rest /= 16)
			*--digit = "0123456789abcdef"[rest % 16];
	}
	return text;
}

size_t stack_padding_at_end(const uint8_t *bytes, size_t size)
{
	const uint8_t *comma =
		size < STACK_PADDING_MIN ? NULL : memrchr(bytes + size - CELL_SIZE, ',', CELL_SIZE);

	if (!comma)
		return 0;

	const uint8_t *cell = comma + 1 - CELL_SIZE;
	size_t offset =
		strtoul((const char *)cell, NULL, 16); /* it stops at the comma, or before */

	if (offset < CELL_SIZE || offset >= (size_t)(cell - bytes) ||
	    memcmp(cell - offset, "0000000,0000008,", STACK_PADDING_MIN) != 0)
		return 0;
	return bytes + size - (cell - offset);
}
