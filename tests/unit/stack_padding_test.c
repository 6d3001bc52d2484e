// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/stack_padding.h"
#include "tests/unit/support/suite.h"

#define FRAMES 101
#define PADDING 4096

START_TEST(padding_is_found_wherever_the_copy_ends_in_it)
{
	CLEANUP(free_auto) char *padding = stack_padding_make(PADDING);
	uint8_t copy[FRAMES + PADDING];

	memset(copy, ',', FRAMES);
	memcpy(copy + FRAMES, padding, PADDING);
	for (size_t size = 0; size <= sizeof(copy); size++)
		ck_assert_uint_eq(stack_padding_at_end(copy, size),
				  size < FRAMES + 16 ? 0 : size - FRAMES);
}
END_TEST

START_TEST(numbers_on_a_stack_are_no_padding)
{
	static const uint8_t copy[] = "frames and frames,0000010,0000018,0000020,";

	for (size_t size = 0; size < sizeof(copy); size++)
		ck_assert_uint_eq(stack_padding_at_end(copy, size), 0);
}
END_TEST

TEST_SUITE("stack_padding", padding_is_found_wherever_the_copy_ends_in_it,
	   numbers_on_a_stack_are_no_padding)
