// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaves a nest of calls by longjmp() and by setcontext(), and swaps contexts with itself. */
#include <setjmp.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

static jmp_buf landing;
static ucontext_t context, left;
static volatile int sink, has_jumped;

static APART void leave(int way)
{
	has_jumped = 1;
	if (way == 0)
		longjmp(landing, 1);
	else if (way == 1)
		setcontext(&context);
	else
		swapcontext(&left, &context);
	sink++;
}

static APART void nest(int way)
{
	leave(way);
	sink++;
}

static APART void land(int way)
{
	has_jumped = 0;
	getcontext(&context);
	if (!has_jumped)
		if (!setjmp(landing))
			nest(way);
	sink++;
}

int main(void)
{
	for (int i = 0; i < 300; i++)
		land(i % 3);
	return 0;
}
