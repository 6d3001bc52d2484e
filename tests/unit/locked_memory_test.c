// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/resource.h>

#include "daemon/source/perf_ring.h"
#include "lib/base/file.h"
#include "tests/unit/support/suite.h"

#define CPUS_MAX 256
#define EXTRA_RINGS 3
#define KIB UINT64_C(1024)

static uint64_t locked_for(const struct recording_options *options, enum ring_use use)
{
	size_t size = perf_ring_fit(options, use, SIZE_MAX);

	ck_assert_uint_eq(size & (size - 1), 0);
	ck_assert_uint_ge(size, getpagesize());
	return size + getpagesize();
}

static void assert_rings_fit(uint32_t cpu_count, uint64_t ulimit, uint64_t for_each_cpu)
{
	static struct cpu cpus[CPUS_MAX];
	const struct machine machine = { .cpu_count = cpu_count, .cpus = cpus };

	for (uint32_t i = 0; i < cpu_count; i++)
		cpus[i].online = true;

	const struct recording_options options = { .lockable = perf_lockable_by_user(&machine) };
	uint64_t samples = locked_for(&options, RING_FOR_SAMPLES);
	uint64_t all = samples + locked_for(&options, RING_FOR_SIDEBAND) +
		       EXTRA_RINGS * locked_for(&options, RING_FOR_EXTRA);

	/* The kernel's rule, in perf_mmap(). */
	ck_assert_uint_le(all * cpu_count, ulimit + for_each_cpu * cpu_count);
	/* With its default, a ring holds four whole stacks. */
	if (for_each_cpu >= 516 * KIB)
		ck_assert_uint_gt(samples, 256 * KIB);
}

START_TEST(a_users_rings_can_be_locked_on_1_to_256_cpus)
{
	static const uint64_t ulimits[] = { 8192 * KIB, 64 * KIB, 0 };
	struct rlimit limit;
	int64_t kib = 0;

	file_read_number(&kib, "/proc/sys/kernel/perf_event_mlock_kb");
	ck_assert(!getrlimit(RLIMIT_MEMLOCK, &limit));
	for (size_t i = 0; i < ARRAY_SIZE(ulimits); i++) {
		limit.rlim_cur = MIN(ulimits[i], limit.rlim_max);
		ck_assert(!setrlimit(RLIMIT_MEMLOCK, &limit));
		for (uint32_t cpus = 1; cpus <= CPUS_MAX; cpus++)
			assert_rings_fit(cpus, limit.rlim_cur, kib * KIB);
	}
}
END_TEST

TEST_SUITE("locked_memory", a_users_rings_can_be_locked_on_1_to_256_cpus)
