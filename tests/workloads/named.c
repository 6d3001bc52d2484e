// SPDX-License-Identifier: GPL-2.0-or-later
/* A library with one function of each kind that has to get the right name. */
#include <stdio.h>

#ifndef VARIANT
#define VARIANT 1
#endif

static __attribute__((noinline)) int hidden(int x)
{
	return puts("hidden") + x * VARIANT;
}

int exported(int x)
{
	return hidden(x) + 1;
}

int __exported_internal(int x) __attribute__((alias("exported")));

__asm__(".text\n"
	".balign 16\n"
	".globl sizeless\n"
	".type sizeless, %function\n"
	"sizeless: nop; nop; nop; nop\n"
	"inner_label: nop; nop; nop; nop\n"
	".type next_routine, %function\n"
	"next_routine: nop; nop; nop; nop\n");
