// SPDX-License-Identifier: GPL-2.0-or-later
/* A coroutine that has moved to another thread uses the address that its timer had before. */
#include <pthread.h>
#include <ucontext.h>

#define OPPROBE 1
#include "probe/opprobe.h"

static ucontext_t scheduler, coroutine;
static char coroutine_stack[1 << 20];

static void body(void)
{
	/* This is what an optimiser may make of the macros. */
	struct opprobe_timer_ *timer = OPPROBE_TIMER_(opprobe_timer_moved);

	for (;;) {
		opprobe_start_(timer, "moved");
		opprobe_stop_(timer, "moved");
		swapcontext(&coroutine, &scheduler);
	}
}

static void *resume(void *unused)
{
	swapcontext(&scheduler, &coroutine);
	return unused;
}

int main(void)
{
	pthread_t thread;

	getcontext(&coroutine);
	coroutine.uc_stack =
		(stack_t){ .ss_sp = coroutine_stack, .ss_size = sizeof(coroutine_stack) };
	makecontext(&coroutine, body, 0);
	resume(NULL);
	return pthread_create(&thread, NULL, resume, NULL) || pthread_join(thread, NULL);
}
