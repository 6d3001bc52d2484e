// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs as many million instructions in counted_loop() as its argument says. For ARM only. */
#include <stdlib.h>

static __attribute__((noipa)) void counted_loop(unsigned long turns)
{
	__asm__ volatile("1: subs %0, %0, #1\n\tbne 1b" : "+r"(turns) : : "cc");
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	counted_loop(strtoul(argv[1], NULL, 10) * 500000);
	return 0;
}
