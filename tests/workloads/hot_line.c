// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spends its time on one known line of a static function. Built with -DLIBRARY it has no main(),
 * and with -DCLIENT nothing else. Usage: hot_line MILLISECONDS
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

unsigned int churn(long milliseconds);

#ifndef CLIENT
#ifndef ROUNDS
#define ROUNDS 1000000
#endif

static __attribute__((noinline)) unsigned int scramble(unsigned int x, unsigned int n)
{
	// clang-format off
	do x = x * x + n; while (--n); /* the hot line */
	// clang-format on
	return x;
}

static inline __attribute__((always_inline)) void publish(unsigned int x)
{
	static volatile unsigned int last;

	last += x; /* the inlined line */
}

unsigned int churn(long milliseconds)
{
	unsigned int x = 1;

	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
		x = scramble(x, ROUNDS + x % 2); /* the call */
		publish(x);			 /* the inlined call */
	}
	return x;
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv)
{
	return argc != 2 || printf("%u\n", churn(atol(argv[1]))) < 0;
}
#endif
