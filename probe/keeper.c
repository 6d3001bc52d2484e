// SPDX-License-Identifier: MIT
#include "probe/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/clock.h"
#include "probe/snapshot.h"
#include "probe/store.h"

#define KEEPER_NAME "opprobe"
#define KEEPER_FD 0
#define SAVED_BYTES_A_SECOND (1024 * 1024)
#define SHED_FROM_SIZE (512 * 1024)
#define DISMISSAL_WAIT_MS 250
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#define STAT_FIELD_ARG_START 48

/* Every sanitizer has this. */
extern void __sanitizer_set_report_path(const char *path) __attribute__((weak));

static void *lifeline;

/*
 * Locks the store through an open file that only a mapping keeps alive. The program cannot close
 * it and its children do not inherit it, so the lock goes exactly at its exit, death or exec.
 */
static int hold_lifeline(int store_fd)
{
	char path[32] = "/proc/self/fd/";

	append_number(path, sizeof(path), store_fd, 10);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno;

	int code = 0;

	lifeline = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
	if (lifeline == MAP_FAILED || madvise(lifeline, 1, MADV_DONTFORK) || flock(fd, LOCK_EX))
		code = errno;
	close(fd);
	return code;
}

/* Without fork()'s handlers, and where possible unseen by SIGCHLD, wait() and debuggers. */
static pid_t fork_quietly(void)
{
	pid_t pid = syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0);

	return pid < 0 && errno == EINVAL ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : pid;
}

static void keep_only_descriptor(int fd)
{
	struct rlimit limit = { 0 };

	dup2(fd, KEEPER_FD);
#ifdef SYS_close_range
	if (!syscall(SYS_close_range, KEEPER_FD + 1, ~0U, 0))
		return;
#endif
	getrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t other = KEEPER_FD + 1; other < MIN(limit.rlim_cur, 65536); other++)
		close(other);
}

/* So that `pkill -f PROGRAM` spares the keeper. */
static void take_own_name(void)
{
	static char status[1024];
	char *field =
		read_text("/proc/self/stat", status, sizeof(status)) ? strrchr(status, ')') : NULL;

	prctl(PR_SET_NAME, KEEPER_NAME);
	for (int number = 2; field && number < STAT_FIELD_ARG_START; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return;

	uintptr_t start = strtoull(field, &field, 10), end = strtoull(field, NULL, 10);

	if (start && start < end) {
		memset((void *)start, 0, end - start);
		append((char *)start, end - start, KEEPER_NAME);
	}
}

/* Each page of the program's that the keeper held would be copied when the program wrote to it. */
static bool shed(const struct mapping *mapping, void *stack)
{
	const void *needed[] = { stack, &errno, &store_header, &is_sheltered };

	if (!mapping->is_private_data || *mapping->path == '/' ||
	    mapping->end - mapping->start < SHED_FROM_SIZE)
		return false;
	for (size_t i = 0; i < sizeof(needed) / sizeof(*needed); i++)
		if ((uintptr_t)needed[i] - mapping->start < mapping->end - mapping->start)
			return false;
	madvise((void *)mapping->start, mapping->end - mapping->start, MADV_DONTNEED);
	return false;
}

static void interrupt(int number)
{
	(void)number;
}

/* Returns false after a second, if the program is still there. */
static bool wait_for_the_end(void)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);

	bool has_ended = !flock(KEEPER_FD, LOCK_EX) || errno != EINTR;

	sigprocmask(SIG_BLOCK, &alarm, NULL);
	return has_ended;
}

static _Noreturn void keep(void)
{
	struct itimerval each_second = { .it_interval.tv_sec = 1, .it_value.tv_sec = 1 };
	struct probe_header *header = store_header;
	size_t allowance = 0;

	take_own_name();
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	/* A sanitizer stands in for libc, and needs its own large tables to do so. */
	if (!__sanitizer_set_report_path)
		mappings_find(shed, &allowance);
	mprotect(header, header->max_size, PROT_READ | PROT_WRITE);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	setitimer(ITIMER_REAL, &each_second, NULL);
	while (!wait_for_the_end()) {
		allowance += SAVED_BYTES_A_SECOND;
		if (header->state != PROBE_RUNNING)
			continue;
		header->latest = clock_moment();
		if (allowance < (size_t)(header->end - header->first) * PROBE_UNIT)
			continue;
		allowance = 0;
		snapshot_name_threads();
		if (snapshot_is_stale())
			snapshot_save(BY_KEEPER);
	}
	if (header->state == PROBE_RUNNING) {
		header->latest = clock_moment();
		header->state = PROBE_ENDED;
	}
	if (snapshot_is_stale())
		snapshot_save(BY_KEEPER);
	_exit(0);
}

static bool adopts_orphans(void)
{
	int is_reaper = 0;

	prctl(PR_GET_CHILD_SUBREAPER, &is_reaper);
	return is_reaper || getpid() == 1;
}

int keeper_start(int fd)
{
	/* An orphan would come back to such a program as an ordinary child. */
	bool stays_child = adopts_orphans();
	int code = hold_lifeline(fd);

	if (code)
		return code;

	pid_t pid = fork_quietly();

	if (pid < 0)
		return errno;
	if (!pid) {
		keep_only_descriptor(fd);
		setsid();
		if (chdir("/") || (!stays_child && (pid = fork_quietly()))) {
			store_header->keeper_pid = MAX(pid, 0);
			_exit(0);
		}
		keep();
	}
	if (stays_child)
		store_header->keeper_pid = pid;
	else
		waitpid(pid, NULL, __WALL);
	store_header->keeper_fd = KEEPER_FD;
	return store_header->keeper_pid ? 0 : EAGAIN;
}

void keeper_dismiss(void)
{
	if (!store_header->keeper_pid)
		return;

	struct pollfd keeper = { syscall(SYS_pidfd_open, store_header->keeper_pid, 0), POLLIN, 0 };

	munmap(lifeline, 1);
	if (keeper.fd < 0)
		return;
	poll(&keeper, 1, DISMISSAL_WAIT_MS);
	close(keeper.fd);
}
