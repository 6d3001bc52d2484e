// SPDX-License-Identifier: MIT
#include "probe/live_frames.h"

#include <sys/param.h>

#define PROLOGUE_MAX 512
#define FRAME_SCAN_MAX (256 * 1024)
#define OVERLAID_FRAMES_MAX 256

bool is_on_signal_stack(struct lane *lane)
{
	stack_t stack;

	if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_ONSTACK))
		return false;
	lane->signal_stack = (uintptr_t)stack.ss_sp;
	lane->signal_stack_size = stack.ss_size;
	return true;
}

bool is_in_signal_stack(const struct lane *lane, uintptr_t sp)
{
	return sp - lane->signal_stack < lane->signal_stack_size;
}

struct frame *host_of(const struct lane *lane, struct frame *frame)
{
	while (frame > lane->bottom && frame->sp == frame[-1].sp)
		frame--;
	return frame;
}

/*
 * An inlined function has its host's return address. So has the next function called from the
 * host's call site, but that one reports from its own prologue, or from a place already in use.
 */
static bool is_inlined_in(const struct lane *lane, struct frame *top, const struct event *event)
{
	bool is_in_own_prologue = event->pc - event->address < PROLOGUE_MAX;

	if (event->site != top->site || event->sp > top->sp)
		return false;
	for (const struct frame *frame = host_of(lane, top); frame <= top; frame++) {
		if (frame->pc == event->pc)
			return false;
		if (frame->pc > event->address && frame->pc < event->pc)
			is_in_own_prologue = false;
	}
	return !is_in_own_prologue;
}

/* Whether the real stack shows that `frame`'s own code made the call, or one from the same site. */
static bool is_calling(const struct frame *frame, const struct event *event)
{
#ifdef __aarch64__
	/* The return address may lie anywhere in a frame, but beside the caller's x29. */
	const uintptr_t *record = (const uintptr_t *)event->fp;

	return event->fp - event->sp < FRAME_SCAN_MAX && event->fp < frame->fp &&
	       event->fp < frame->sp && is_return_to(record[1], event->site) &&
	       record[0] == frame->fp;
#else
	return ((const uintptr_t *)frame->sp)[-1] == event->site;
#endif
}

/*
 * The host that made the call, or NULL if that was code without probes. The part of the stack that
 * a jump has left may hold copies of the return address anywhere, so the outermost sign decides
 * which function the site is in.
 */
static const struct frame *direct_caller(const struct lane *lane, const struct event *event)
{
	const struct frame *last = lane->top, *found = NULL;

	while (last > lane->bottom && last->sp <= event->sp)
		last--;
	for (const struct frame *frame = last + 1 - MIN(last - lane->bottom, OVERLAID_FRAMES_MAX);
	     frame <= last; frame++)
		if (frame->sp > event->sp && frame->sp != frame[-1].sp &&
		    is_in_signal_stack(lane, frame->sp) == is_in_signal_stack(lane, event->sp) &&
		    (!found || frame->address == found->address) && is_calling(frame, event))
			found = frame;
	return found;
}

const uintptr_t *find_return_slot(const struct event *event, uintptr_t limit)
{
	for (const uintptr_t *slot = (const uintptr_t *)event->sp; (uintptr_t)slot < limit;
	     slot++) {
		if (is_return_to(*slot, event->site))
			return slot;
		if ((uintptr_t)slot - event->sp > FRAME_SCAN_MAX)
			return (const uintptr_t *)limit - 1;
	}
	return NULL;
}

static bool survives(struct lane *lane, const struct frame *top, const struct event *event)
{
	if (is_in_signal_stack(lane, top->sp) && !is_in_signal_stack(lane, event->sp))
		return false;
	/* A callee's whole frame, with its saved return address, lies below its caller's. */
	return find_return_slot(event, top->sp) ||
	       (is_on_signal_stack(lane) && !is_in_signal_stack(lane, top->sp));
}

struct frame *live_frame_at_entry(struct lane *lane, const struct event *event, bool *is_inlined)
{
	const struct frame *caller = direct_caller(lane, event);
	struct frame *top = lane->top;

	*is_inlined = false;
	while (top > lane->bottom) {
		*is_inlined = is_inlined_in(lane, top, event);
		if (*is_inlined ||
		    (caller ? host_of(lane, top) == caller : survives(lane, top, event)))
			break;
		top = host_of(lane, top - 1);
	}
	return top;
}

struct frame *live_frame_at_exit(const struct lane *lane, const struct event *event)
{
	struct frame *on_other_stack = NULL;

	for (struct frame *frame = lane->top; frame > lane->bottom; frame--) {
		if (frame < lane->top && frame_hosts(frame + 1, event) && frame->sp != event->sp)
			break;
		if (frame->address != event->address || frame->site != event->site)
			continue;
		if (frame_can_exit(frame, event))
			return frame;
		on_other_stack = on_other_stack ?: frame;
	}
	return on_other_stack;
}
