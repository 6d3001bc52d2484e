// SPDX-License-Identifier: GPL-2.0-or-later
/* Preloaded, it makes the scheduler seem to charge only $CHARGED percent of CPU time. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void scale(struct timeval *time)
{
	long percent = strtol(getenv("CHARGED") ?: "100", NULL, 10);
	long long us = (time->tv_sec * 1000000LL + time->tv_usec) * percent / 100;

	*time = (struct timeval){ us / 1000000, us % 1000000 };
}

int getrusage(__rusage_who_t who, struct rusage *usage)
{
	if (syscall(SYS_getrusage, who, usage))
		return -1;
	scale(&usage->ru_utime);
	scale(&usage->ru_stime);
	return 0;
}
