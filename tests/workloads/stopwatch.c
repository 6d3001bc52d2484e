// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a command. From its start to its end, prints the time and the CPU time of our parent, which
 * is the recorder, in nanoseconds.
 */
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define INTERVAL_MS 10

static long long read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void print_reading(clockid_t parent)
{
	printf("%lld %lld\n", read_ns(CLOCK_MONOTONIC), read_ns(parent));
}

int main(int argc, char **argv)
{
	clockid_t parent;
	int status;

	if (argc < 2 || clock_getcpuclockid(getppid(), &parent))
		return 1;
	print_reading(parent);

	pid_t child = fork();

	if (!child) {
		execvp(argv[1], argv + 1);
		perror(argv[1]);
		_exit(1);
	}

	struct pollfd end = { .fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN };

	if (end.fd < 0)
		return 1;
	while (!poll(&end, 1, INTERVAL_MS))
		print_reading(parent);
	print_reading(parent);
	return waitpid(child, &status, 0) < 0 || status;
}
