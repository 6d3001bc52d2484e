// SPDX-License-Identifier: GPL-2.0-or-later
/* Built twice, with another NAME: the two have the same code at the same offsets. */

#ifndef NAME
#define NAME first
#endif

static __attribute__((noinline)) void NAME(void)
{
	__asm__ volatile("");
}

void plugin_entry(int count);

void plugin_entry(int count)
{
	while (count--)
		NAME();
}
