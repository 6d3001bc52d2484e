// SPDX-License-Identifier: GPL-2.0-or-later
/* For the benchmark: prints the CPU time, in nanoseconds, of a tiny call, a timer or a clock read.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probe/opprobe.h"

#define UNPROBED __attribute__((no_instrument_function))

static volatile uint64_t sink;

#define TINY(name) \
	static __attribute__((noinline)) void name(void) \
	{ \
		__asm__ volatile(""); \
	}
TINY(one)
TINY(two)
TINY(three)

static __attribute__((noinline)) void four_calls(void)
{
	one();
	two();
	three();
	__asm__ volatile("");
}

static UNPROBED double cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long count = atol(argv[2]);
	double start = cpu_time();

	if (!strcmp(argv[1], "calls")) {
		for (long i = 0; i < count; i += 4)
			four_calls();
	} else if (!strcmp(argv[1], "timers")) {
		for (long i = 0; i < count; i++) {
			OPPROBE_START(empty);
			OPPROBE_STOP(empty);
		}
	} else {
#ifdef OPPROBE
		for (long i = 0; i < count; i++)
			sink = opprobe_direct_ ? opprobe_counter_() : opprobe_read_stop_();
#endif
	}
	printf("%.3f\n", (cpu_time() - start) / count);
	return 0;
}
