// SPDX-License-Identifier: GPL-2.0-or-later
/* What the perf_event source asks of kernels that no guest has. The kernel here is made up. */
#include <elf.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/running_kernel.h"
#include "daemon/source/copy_hazards.h"
#include "daemon/source/perf_counters.h"
#include "tests/unit/support/suite.h"

#define ROOT 0
#define USER 1000
#define RING_FILE_SIZE (64 << 20)

struct board {
	const char *release, *machine;
	uid_t user;
	const char *event;
	bool ignores_devices;
};

static struct board board;
static struct perf_event_attr largest; /* the target's counter that copies most */

int uname(struct utsname *names)
{
	*names = (struct utsname){};
	snprintf(names->release, sizeof(names->release), "%s", board.release);
	snprintf(names->machine, sizeof(names->machine), "%s", board.machine);
	return 0;
}

uid_t geteuid(void)
{
	return board.user;
}

/* The board has no /dev/mem. */
int faccessat(int at UNUSED, const char *path UNUSED, int mode UNUSED, int flags UNUSED)
{
	errno = ENOENT;
	return -1;
}

int ioctl(int fd UNUSED, unsigned long request UNUSED, ...)
{
	return 0;
}

static int open_event(const struct perf_event_attr *attr, pid_t pid)
{
	if (attr->remove_on_exec && !kernel_is_at_least("5.13")) {
		errno = EINVAL;
		return -1;
	}
	if (pid && attr->sample_period && attr->sample_stack_user >= largest.sample_stack_user)
		largest = *attr;

	int fd = memfd_create("ring", 0);

	ck_assert(!ftruncate(fd, RING_FILE_SIZE));
	return fd;
}

/* It has no BPF either. */
long syscall(long number, ...)
{
	va_list arguments;

	if (number != SYS_perf_event_open) {
		errno = ENOSYS;
		return -1;
	}
	va_start(arguments, number);

	const struct perf_event_attr *attr = va_arg(arguments, const struct perf_event_attr *);
	pid_t pid = va_arg(arguments, pid_t);

	va_end(arguments);
	return open_event(attr, pid);
}

static struct perf_event_attr counter_on(struct board given)
{
	AUTO(machine_destroy) struct machine *machine = NULL;
	const char *event = given.event ?: "TIMER";
	static struct event_set events;
	struct source *source;

	board = given;
	largest = (struct perf_event_attr){};
	ck_assert_ptr_null(machine_describe("cortex-a7", &machine));
	machine->kernel_machine = strcmp(board.machine, "aarch64") != 0 ? EM_ARM : EM_AARCH64;
	ck_assert_ptr_null(event_set_resolve(machine, &event, 1, 0, NULL, &events));

	const struct recording_options options = {
		.machine = machine,
		.events = &events,
		.target = TARGET_COMMAND,
		.pid = getpid(),
		.callgraph_depth = CALLGRAPH_UNLIMITED,
		.stack_limit = DEFAULT_STACK_LIMIT,
		.ignores_devices = board.ignores_devices,
		.max_overhead = DEFAULT_MAX_OVERHEAD,
		.ring_size = 1 << 20,
		.lockable = 4 << 20,
	};

	ck_assert_ptr_null(perf_source_open(&options, &source));
	source->ops->destroy(source);
	ck_assert_uint_ne(largest.sample_period, 0);
	return largest;
}

START_TEST(root_without_bpf_has_the_kernel_copy_nothing)
{
	static const char *const releases[] = { "4.9.0", "5.19.0", "6.2.0", "6.12.0" };

	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		ck_assert_uint_eq(counter_on((struct board){ releases[i], "armv7l", .user = ROOT })
					  .sample_stack_user,
				  0);
		ck_assert_uint_eq(counter_on((struct board){ releases[i], "aarch64", .user = ROOT })
					  .sample_stack_user,
				  0);
	}
}
END_TEST

START_TEST(no_long_copy_outlives_an_exec_on_a_32_bit_kernel)
{
	struct perf_event_attr attr =
		counter_on((struct board){ "5.13.0", "armv7l", .user = USER });

	ck_assert_uint_eq(attr.sample_stack_user, COPIED_STACK_MAX);
	ck_assert(attr.remove_on_exec && attr.disabled && !attr.inherit && !attr.enable_on_exec);
	attr = counter_on((struct board){ "5.10.0", "armv7l", .user = USER });
	ck_assert_uint_eq(attr.sample_stack_user, ALWAYS_SAFE_COPY);
}
END_TEST

START_TEST(copies_stay_long_where_no_warning_can_come_or_the_user_takes_the_risk)
{
	static const struct board boards[] = {
		{ "5.4.0", "armv7l", .user = USER },
		{ "5.10.0", "armv7l", .user = USER, .ignores_devices = true },
		{ "6.2.0", "armv7l", .user = ROOT, .ignores_devices = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(boards); i++)
		ck_assert_uint_eq(counter_on(boards[i]).sample_stack_user, COPIED_STACK_MAX);
}
END_TEST

START_TEST(a_copy_in_the_scheduler_is_too_short_to_take_raspberry_pis_lock)
{
	struct board zero = { "6.1.0", "armv6l", .user = USER, .event = "CONTEXT_SWITCHES:1" };

	ck_assert_uint_lt(counter_on(zero).sample_stack_user, 672);
	zero.event = "TIMER";
	ck_assert_uint_eq(counter_on(zero).sample_stack_user, COPIED_STACK_MAX);
}
END_TEST

START_TEST(a_safe_copy_ends_within_user_space_even_after_argc_is_popped)
{
	const uint64_t end = 0xbf000000;

	for (uint64_t sp = end - 192; sp > end - (8 << 20); sp -= 16) {
		uint32_t size = largest_safe_copy(sp);

		if (size % 8 || size < ALWAYS_SAFE_COPY || sp + 4 + size > end)
			ck_abort_msg("%u bytes at %#x", size, (unsigned int)sp);
	}
}
END_TEST

TEST_SUITE("perf_attributes", root_without_bpf_has_the_kernel_copy_nothing,
	   no_long_copy_outlives_an_exec_on_a_32_bit_kernel,
	   copies_stay_long_where_no_warning_can_come_or_the_user_takes_the_risk,
	   a_copy_in_the_scheduler_is_too_short_to_take_raspberry_pis_lock,
	   a_safe_copy_ends_within_user_space_even_after_argc_is_popped)
