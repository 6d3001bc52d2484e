// SPDX-License-Identifier: GPL-2.0-or-later
/* Functions that cannot return, to which Clang gives no prologue, among others that can. */
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define ENDLESS __attribute__((noinline, noreturn))

static volatile int sink;

APART void may_abort(int x)
{
	sink = x;
	if (getpid() == 1)
		abort();
	sink++;
}

ENDLESS void count_up(void)
{
	for (getpid();;)
		sink++;
}

ENDLESS void die(int x)
{
	sink = x;
	exit(3);
}

ENDLESS void count_down(void)
{
	for (getuid();;)
		sink--;
}

APART int add_pid(int x)
{
	return getpid() + x;
}

ENDLESS void toggle(void)
{
	for (getgid();;)
		sink ^= 3;
}

int main(void)
{
	toggle();
}
