/* SPDX-License-Identifier: MIT */
/* Each thread's lanes and clock, from its first probe to its exit. */
#pragma once

#include "probe/lane.h"

#define LANES 4

struct thread {
	struct lane lanes[LANES];
	struct thread_clock clock;
	uint32_t first_timer;
	/* Under the lock: */
	bool is_stopped, has_ended;
	uint64_t stopped_at, ticks_stopped;
	struct thread *next, *next_ended;
};

extern THREAD_LOCAL struct thread *this_thread;

void threads_init(void);
/* Starts the library if need be. NULL if nothing can be recorded for this thread. */
struct thread *thread_attach(void);
/* Gets a lane after the first ready for a signal handler. */
bool thread_open_lane(struct lane *lane);
/* Acts on GATE_SWITCHED and GATE_UNLOADED. */
void thread_update_lane(struct lane *lane);
/* Ends the calls that the calling thread has open. */
void thread_unwind(void);

/* With the lock. */
void threads_raise_gate(enum gate bit);
void threads_forget_in_child(void);
