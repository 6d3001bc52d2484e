// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An inlined function jumps back into its host, on a clock that moves only when told to:
 * `probed_inlined_jump WAY`. WAY is direct, library, exit, inner or context;
 * with callee or callee-context, the jump comes from a function that it calls.
 */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "probe/opprobe.h"

#define APART __attribute__((noinline))
#define UNPROBED __attribute__((no_instrument_function))

static jmp_buf landing, inner_landing;
static ucontext_t context;
static volatile int has_jumped;
static const char *way;
static uint64_t now;

UNPROBED uint64_t opprobe_clock(void)
{
	return now;
}

static UNPROBED APART void fail_to(jmp_buf target)
{
	longjmp(target, 1);
}

/* Its jump leaves nothing that is probed. */
static UNPROBED APART void recover(void)
{
	if (!setjmp(inner_landing))
		fail_to(inner_landing);
}

static APART void before(void)
{
	now += 100;
	has_jumped = 1;
	if (!strcmp(way, "callee"))
		longjmp(landing, 1);
	if (!strcmp(way, "callee-context"))
		setcontext(&context);
}

static APART void after(void)
{
	now += 1000;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	now += 1;
	if (!strcmp(way, "inner"))
		recover();
	before();
	if (!strcmp(way, "context"))
		setcontext(&context);
	if (!strcmp(way, "library"))
		fail_to(landing);
	longjmp(landing, 1);
}

static APART void host(void)
{
	has_jumped = 0;
	getcontext(&context);
	if (!has_jumped)
		if (!setjmp(landing))
			inlined();
	now += 10;
	after();
	if (!strcmp(way, "exit"))
		exit(0);
}

int main(int argc, char **argv)
{
	way = argv[argc - 1];
	for (int i = 0; i < 3; i++)
		host();
	return 0;
}
