/* SPDX-License-Identifier: MIT */
/*
 * Which frames of a shadow stack are still there. longjmp() leaves functions without a word, and
 * so does an exception in code from Clang; the next event has to work it out from the real stack.
 */
#pragma once

#include "probe/lane.h"

/* The frame of the function that is calling. The lane's bottom if there is none. */
struct frame *survivor_at_entry(struct lane *lane, const struct event *event, bool *is_inlined);
/* The frame of the function that is returning, or NULL if it has none. */
struct frame *survivor_at_exit(const struct lane *lane, const struct event *event);
/* The function that `frame` is inlined in, or itself. A jump always lands in such a one. */
struct frame *host_of(const struct lane *lane, struct frame *frame);
bool is_on_signal_stack(struct lane *lane);

/* An exit hook may be reached by a tail call, when the function's own frame has already gone. */
ALWAYS_INLINE bool frame_can_exit(const struct frame *frame, const struct event *event)
{
	return frame->address == event->address &&
	       event->sp <= (event->pc == event->site ? frame[-1].sp : frame->sp);
}
