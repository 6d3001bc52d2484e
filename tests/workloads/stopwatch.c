// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a command. From its start to its end, prints the time and the CPU time of the recorder, in
 * nanoseconds. That is the process $RECORDER, or else our parent.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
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

static void print_reading(clockid_t recorder)
{
	printf("%lld %lld\n", read_ns(CLOCK_MONOTONIC), read_ns(recorder));
}

int main(int argc, char **argv)
{
	const char *named = getenv("RECORDER");
	pid_t pid = named ? (pid_t)strtol(named, NULL, 10) : getppid();
	clockid_t recorder;
	int status;

	if (argc < 2 || clock_getcpuclockid(pid, &recorder))
		return 1;
	print_reading(recorder);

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
		print_reading(recorder);
	print_reading(recorder);
	return waitpid(child, &status, 0) < 0 || status;
}
