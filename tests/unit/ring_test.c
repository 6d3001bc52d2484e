// SPDX-License-Identifier: GPL-2.0-or-later
/* perf_event's ring, with the test as the kernel. */
#include "daemon/source/perf_ring.h"
#include "tests/unit/support/suite.h"

#define RING_SIZE (1024 * 1024)

START_TEST(only_a_ring_that_was_nearly_full_may_have_overflowed)
{
	struct perf_event_mmap_page header = { .data_head = RING_SIZE / 2 };
	struct perf_ring ring = { .header = &header, .size = RING_SIZE };

	ck_assert(!perf_ring_may_have_overflowed(&ring, RECORD_SIZE_MAX));
	header.data_head = RING_SIZE - 65000;
	ck_assert(perf_ring_may_have_overflowed(&ring, RECORD_SIZE_MAX));
	ring.tail = header.data_head;
	ck_assert(!perf_ring_may_have_overflowed(&ring, RECORD_SIZE_MAX));
}
END_TEST

START_TEST(head_of_a_32_bit_kernel_may_wrap)
{
	struct perf_event_mmap_page header = { .data_head = 4096 };
	struct perf_ring ring = { .header = &header, .size = RING_SIZE, .tail = UINT32_MAX - 4095 };

	ck_assert(!perf_ring_may_have_overflowed(&ring, RECORD_SIZE_MAX));
	ck_assert_uint_eq(ring.head - ring.tail, 8192);
}
END_TEST

TEST_SUITE("ring", only_a_ring_that_was_nearly_full_may_have_overflowed,
	   head_of_a_32_bit_kernel_may_wrap)
