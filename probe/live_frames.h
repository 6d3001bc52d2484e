/* SPDX-License-Identifier: MIT */
/*
 * Which frames of a shadow stack are still there. longjmp() leaves functions without a word, and
 * so does an exception in code from Clang; the next event has to work it out from the real stack.
 */
#pragma once

#include "probe/lane.h"

/* The frame of the function that is calling. The lane's bottom if there is none. */
struct frame *live_frame_at_entry(struct lane *lane, const struct event *event, bool *is_inlined);
/* The frame of the function that is returning, or NULL if it has none. */
struct frame *live_frame_at_exit(const struct lane *lane, const struct event *event);
/* The function that `frame` is inlined in, or itself. A jump always lands in such a one. */
struct frame *host_of(const struct lane *lane, struct frame *frame);
bool is_on_signal_stack(struct lane *lane);
bool is_in_signal_stack(const struct lane *lane, uintptr_t sp);
/*
 * Where the calling function keeps its return address, if that is below `limit`. The search ends
 * within its frame, so it reads nothing unmapped. A huge frame is taken to reach the limit.
 */
const uintptr_t *find_return_slot(const struct event *event, uintptr_t limit);

/* Pointer authentication signs the upper bits. */
ALWAYS_INLINE bool is_return_to(uintptr_t word, uintptr_t site)
{
	return !((word ^ site) & (uintptr_t)UINT64_C(0xffffffffffff));
}

/* An exit hook may be reached by a tail call, when the function's own frame has already gone. */
ALWAYS_INLINE bool frame_can_exit(const struct frame *frame, const struct event *event)
{
	return frame->address == event->address &&
	       event->sp <= (event->pc == event->site ? frame[-1].sp : frame->sp);
}

/* Whether the function that is returning is `frame`'s own, or is inlined in the same host. */
ALWAYS_INLINE bool frame_hosts(const struct frame *frame, const struct event *event)
{
	return frame->sp == event->sp && frame->site == event->site && event->pc != event->site;
}

ALWAYS_INLINE uintptr_t frame_exit_distance(const struct frame *frame, const struct event *event)
{
	return event->pc == event->site ? event->sp - frame->sp : frame->sp - event->sp;
}

/* False also for the same function on another coroutine's stack. */
ALWAYS_INLINE bool frame_exits_here(const struct frame *frame, const struct event *event)
{
	return frame_can_exit(frame, event) &&
	       (likely(frame_exit_distance(frame, event) <= FRAME_SLACK) ||
		(event->pc == event->site && frame[-1].arc && event->sp > frame->sp));
}
