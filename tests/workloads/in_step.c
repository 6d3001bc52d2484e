// SPDX-License-Identifier: GPL-2.0-or-later
/* A loop of exactly 200,000 instructions, half in each of two functions. For ARM only. */
#include <stdlib.h>

/* Thumb and ARM state alike: each turn is two instructions. */
#define SPIN(turns) \
	do { \
		unsigned long left_ = (turns); \
		__asm__ volatile("1: subs %0, %0, #1\n\tbne 1b" : "+r"(left_) : : "cc"); \
	} while (0)

static __attribute__((noipa)) void first_half(unsigned long turns)
{
	SPIN(turns);
}

static __attribute__((noipa)) void second_half(unsigned long turns)
{
	SPIN(turns);
}

int main(int argc, char **argv)
{
	/* The calls and this loop take the other eight. */
	for (int rounds = argc == 2 ? atoi(argv[1]) : 0; rounds; rounds--) {
		first_half(49998);
		second_half(49998);
	}
	return 0;
}
