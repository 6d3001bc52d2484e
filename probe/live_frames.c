// SPDX-License-Identifier: MIT
#include "probe/live_frames.h"

#define PROLOGUE_MAX 512
#define FRAME_SCAN_MAX (256 * 1024)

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

/* GCC puts an arm64 return address at the low end of a frame, but beside the caller's x29. */
static bool has_earlier_caller(const struct lane *lane, const struct frame *top,
			       const struct event *event, const uintptr_t *return_slot)
{
#ifdef __aarch64__
	if ((uintptr_t)(return_slot - 1) != event->fp)
		return false;
	for (const struct frame *frame = top; frame > lane->bottom; frame--)
		if (frame->fp == return_slot[-1])
			return frame != top;
#else
	(void)lane, (void)top, (void)event, (void)return_slot;
#endif
	return false;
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

/* A callee's whole frame, with its saved return address, lies below its caller's. */
static bool is_called_under(const struct lane *lane, const struct frame *top,
			    const struct event *event)
{
	const uintptr_t *slot = find_return_slot(event, top->sp);

	return slot && !has_earlier_caller(lane, top, event, slot);
}

static bool survives(struct lane *lane, const struct frame *top, const struct event *event)
{
	if (is_in_signal_stack(lane, top->sp) && !is_in_signal_stack(lane, event->sp))
		return false;
	return is_called_under(lane, top, event) ||
	       (is_on_signal_stack(lane) && !is_in_signal_stack(lane, top->sp));
}

struct frame *live_frame_at_entry(struct lane *lane, const struct event *event, bool *is_inlined)
{
	struct frame *top = lane->top;

	*is_inlined = false;
	while (top > lane->bottom) {
		*is_inlined = is_inlined_in(lane, top, event);
		if (*is_inlined || survives(lane, top, event))
			break;
		top = host_of(lane, top - 1);
	}
	return top;
}

struct frame *live_frame_at_exit(const struct lane *lane, const struct event *event)
{
	struct frame *on_other_stack = NULL;

	for (struct frame *frame = lane->top; frame > lane->bottom; frame--) {
		if (frame->address != event->address || frame->site != event->site)
			continue;
		if (frame_can_exit(frame, event))
			return frame;
		on_other_stack = on_other_stack ?: frame;
	}
	return on_other_stack;
}
