// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/running_kernel.h"
#include "daemon/source/bpf/kernel_layout.h"
#include "tests/unit/support/suite.h"

START_TEST(bpf_copies_no_stack_in_the_releases_where_it_can_deadlock)
{
	static const struct {
		struct utsname names;
		bool can_deadlock;
	} kernels[] = {
		{ { .release = "5.18.19", .version = "#1 SMP" }, false },
		{ { .release = "5.19.0-50-generic", .version = "#50-Ubuntu SMP" }, true },
		{ { .release = "6.1.39", .version = "#1 SMP" }, true },
		{ { .release = "6.1.40", .version = "#1 SMP" }, false },
		{ { .release = "6.4.16", .version = "#1 SMP" }, true },
		{ { .release = "6.5.0", .version = "#1 SMP" }, false },
		{ { .release = "6.1.0-10-armmp", .version = "#1 SMP Debian 6.1.38-2" }, true },
		{ { .release = "6.1.0-13-armmp", .version = "#1 SMP Debian 6.1.55-1" }, false },
		{ { .release = "6.1.0-rpi4-rpi-v7", .version = "#1 SMP Raspbian 1:6.1.54-1+rpt2" },
		  false },
		{ { .release = "6.1.0-rpi7-rpi-v8", .version = "#1 SMP Debian 1:6.1.63-1+rpt1" },
		  false },
		{ { .release = "6.6.51+rpt-rpi-v8", .version = "#1 SMP Debian 1:6.6.51-1+rpt3" },
		  false },
		{ { .release = "unknown", .version = "#1" }, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		ck_assert_msg(bpf_reads_can_deadlock(&kernels[i].names) == kernels[i].can_deadlock,
			      "%s", kernels[i].names.release);
}
END_TEST

START_TEST(no_page_near_a_kernel_stack_is_taken_for_its_base)
{
	const uint64_t page = 4096, size = 16384, regs_size = 336;

	/* As arm64 places them, with holes that shadow call stacks fall into. */
	for (uint64_t i = 0; i < 8; i++) {
		uint64_t base = 0xffff800008040000 + i * 2 * size, regs = base + size - regs_size;

		ck_assert(could_be_stack_base(base, regs));
		for (uint64_t below = page; below <= 64 * page; below += page)
			ck_assert(!could_be_stack_base(base - below, regs));
	}
	ck_assert(could_be_stack_base(0xf0a52000, 0xf0a53fb0));
}
END_TEST

TEST_SUITE("running_kernel", bpf_copies_no_stack_in_the_releases_where_it_can_deadlock,
	   no_page_near_a_kernel_stack_is_taken_for_its_base)
