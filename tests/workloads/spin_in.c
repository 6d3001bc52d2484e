// SPDX-License-Identifier: GPL-2.0-or-later
/* spin_in apple|pear|plum MS: spends that much CPU time in the function of that name. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define DEFINE_SPINNER(name) \
	static __attribute__((noipa)) void name(long ms) \
	{ \
		for (long end = cpu_ms() + ms; cpu_ms() < end;) \
			for (volatile int i = 0; i < 200000; i++) \
				continue; \
	}

DEFINE_SPINNER(apple)
DEFINE_SPINNER(pear)
DEFINE_SPINNER(plum)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	if (!strcmp(argv[1], "apple"))
		apple(atol(argv[2]));
	else if (!strcmp(argv[1], "pear"))
		pear(atol(argv[2]));
	else
		plum(atol(argv[2]));
	return 0;
}
