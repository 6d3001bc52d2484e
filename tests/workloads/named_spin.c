// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spends CPU time in one function, whose name the build chooses with -DSPIN=NAME.
 * Usage: named_spin MILLISECONDS [GO]. With GO, it creates GO.ready and waits for GO to exist.
 * Built with -DLIBRARY it is just the function, and with -DCLIENT just main().
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef SPIN
#define SPIN spin
#endif

void SPIN(long milliseconds);

#ifndef CLIENT
__attribute__((noinline)) void SPIN(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		for (volatile int i = 0; i < 200000; i++)
			;
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (argc > 2) {
		char ready[256];

		snprintf(ready, sizeof(ready), "%s.ready", argv[2]);
		close(creat(ready, 0644));
		for (int tries = 0; tries < 3000 && access(argv[2], F_OK); tries++)
			usleep(10000);
	}
	SPIN(atol(argv[1]));
	return 0;
}
#endif
