// SPDX-License-Identifier: MIT
#include "probe/switches.h"

#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/live_frames.h"

#define UNRELATED UINTPTR_MAX
#define MAIN_STACK_MAX (512 * 1024 * 1024)
#define THREAD_STACK_GUESS (256 * 1024) /* without /proc */

/* The thread's own stack, on which unprobed code and alloca() may take any amount. */
static THREAD_LOCAL uintptr_t home_start, home_end;

static bool take_home(const struct mapping *mapping, void *unused)
{
	(void)unused;
	if (home_end - mapping->start >= mapping->end - mapping->start)
		return false;
	home_start = mapping->start;
	return true;
}

/* The kernel puts its random bytes above the first stack, and libc a thread's variables above its.
 */
static void find_home(void)
{
	struct rlimit limit;

	if (home_end)
		return;
	SHELTER();

	if (syscall(SYS_gettid) == getpid() && !getrlimit(RLIMIT_STACK, &limit)) {
		home_end = getauxval(AT_RANDOM);
		home_start = home_end - MIN(limit.rlim_cur, MAIN_STACK_MAX);
		return;
	}
	home_end = (uintptr_t)&home_end;
	home_start = home_end - THREAD_STACK_GUESS;
	lock();
	mappings_find(take_home, NULL);
	unlock();
}

static bool is_at_home(uintptr_t sp)
{
	return sp - home_start < home_end - home_start;
}

/* What lies between a call's own frame and `top`. */
static uintptr_t entry_distance(const struct frame *top, const struct event *event)
{
	uintptr_t sp = top->sp;

	if (!top->arc || event->sp > sp)
		return UNRELATED;

	const uintptr_t *slot = event->site ? find_return_slot(event, sp) : NULL;

	if (!slot)
		return !event->site || event->site == top->site ? sp - event->sp : UNRELATED;
#ifdef __aarch64__
	if ((uintptr_t)(slot - 1) == event->fp && slot[-1] == top->fp && top->fp > event->fp)
		return 0;
#endif
	return sp - (uintptr_t)slot;
}

static uintptr_t exit_distance(const struct frame *top, const struct event *event)
{
	uintptr_t least = UNRELATED;

	for (const struct frame *frame = top; frame->arc; frame--)
		if (frame->address == event->address && frame->site == event->site &&
		    (event->pc == event->site ? event->sp >= frame->sp : event->sp <= frame->sp))
			least = MIN(least, frame_exit_distance(frame, event));
	return least;
}

/* Whether `frame` has yet to return, although the event is above its sp. */
static bool is_alive_around(const struct frame *frame, const struct event *event)
{
#ifdef __aarch64__
	/* After a jump, the chain of frame pointers leads to the frame's caller or beyond. */
	const uintptr_t *record = (const uintptr_t *)frame->fp;
	uintptr_t fp = event->fp;

	if (!is_at_home(frame->fp) || !is_return_to(record[1], frame->site))
		return false;
	for (uintptr_t below = event->sp - 1; fp > below && fp < record[0] && is_at_home(fp);) {
		below = fp;
		fp = *(const uintptr_t *)fp;
	}
	return fp < record[0];
#else
	/* After a jump, the next call overwrites its return address. */
	for (const uintptr_t *slot = (const uintptr_t *)event->sp;
	     (uintptr_t)slot < MIN(frame[-1].sp, home_end); slot++)
		if (is_return_to(*slot, frame->site))
			return frame->site != event->site;
	return false;
#endif
}

/* A coroutine's stack may be an array in a function's frame. */
static bool is_in_array(const struct frame *top, const struct event *event)
{
	const struct frame *holder = top;

	while (holder[-1].sp < event->sp)
		holder--;
	return event->sp > holder->sp + STACK_NEAR / 2 && is_at_home(event->sp) &&
	       is_at_home(holder->sp) && is_alive_around(holder, event);
}

/* `is_away`: the lane's frames are known not to be those of the thread's own stack. */
static bool starts_stack(const struct lane *lane, const struct event *event, uintptr_t distance,
			 bool is_away)
{
	if (lane->top == lane->bottom || distance <= STACK_NEAR)
		return false;
	find_home();
	if (!is_away && is_at_home(event->sp) && is_at_home(lane->top->sp))
		return is_in_array(lane->top, event);
	return distance != UNRELATED || event->sp > lane->bottom[1].sp + STACK_NEAR;
}

static struct parked *find_for_exit(const struct event *event, uintptr_t least)
{
	size_t place = parked_place(event->sp);
	struct parked *found = NULL;

	for (size_t i = 0; i < 2; i++) {
		struct parked *parked = parked_at(place - i);
		uintptr_t distance = parked ? exit_distance(parked->top, event) : UNRELATED;

		if (distance < least && (distance <= STACK_NEAR || event->pc == event->site ||
					 parked->sp - event->sp <= STACK_NEAR)) {
			least = distance;
			found = parked;
		}
	}
	return found;
}

static bool is_in_target(const struct lane *lane, const struct event *event)
{
	return event->sp - lane->target < lane->target_size;
}

/*
 * A stack may have been left far below its top frame. What lies between can hold other stacks,
 * so a call near that frame says nothing where a context is known to start.
 */
static uintptr_t parked_distance(const struct lane *lane, const struct parked *parked,
				 const struct event *event)
{
	uintptr_t distance = entry_distance(parked->top, event),
		  depth = parked->top->sp - parked->sp;
	uintptr_t from_sp = MAX(distance, depth) - MIN(distance, depth);

	if (distance == UNRELATED)
		return UNRELATED;
	return is_in_target(lane, event) && event->sp > parked->sp + STACK_NEAR ?
		       from_sp :
		       MIN(from_sp, distance);
}

/* After a jump, a large frame can start among a stack's calls and end below where it was left. */
static bool reaches_into(const struct parked *parked, const struct event *event)
{
	const uintptr_t *slot = event->site ? find_return_slot(event, parked->bottom[1].sp) : NULL;

	return (uintptr_t)slot >= parked->sp;
}

static struct parked *find_for_entry(const struct lane *lane, const struct event *event,
				     uintptr_t own_distance)
{
	size_t place = parked_place(event->sp);
	struct parked *below = parked_at(place - 1), *above = parked_at(place), *found = below;
	uintptr_t distance = below ? parked_distance(lane, below, event) : UNRELATED;

	if (distance > STACK_NEAR)
		distance = UNRELATED;
	while (distance == UNRELATED && (found = parked_at(place++)))
		distance = parked_distance(lane, found, event);
	if (distance <= STACK_NEAR && distance < own_distance)
		return found;
	if (own_distance > STACK_NEAR && above && reaches_into(above, event))
		return above;
	if (own_distance <= STACK_NEAR || !below ||
	    (event->sp > lane->top->sp && event->sp <= lane->bottom[1].sp) ||
	    (is_in_target(lane, event) && below->sp - lane->target >= lane->target_size))
		return NULL;
	/* A jump into the middle of a stack, or an exception as soon as it was resumed. */
	if (event->sp > below->bottom[1].sp || entry_distance(below->top, event) != UNRELATED)
		return NULL;
	return is_in_array(below->top, event) ? NULL : below;
}

bool switch_detect(struct lane *lane, const struct event *event, bool is_exit,
		   struct parked **resumed)
{
	bool has_parked = __atomic_load_n(&parked_count, __ATOMIC_RELAXED);

	if (lane->interrupted || lane->is_for_calibration || (is_exit && !has_parked))
		return false;

	uintptr_t distance =
		is_exit ? exit_distance(lane->top, event) : entry_distance(lane->top, event);

	if (distance <= FRAME_SLACK ||
	    (!has_parked && !starts_stack(lane, event, distance, false)) ||
	    is_in_signal_stack(lane, lane->top->sp) || is_on_signal_stack(lane))
		return false;
	SHELTER();

	find_home();
	lock();

	/* Arrays that serve as stacks lie above the part of the thread's own that is in use. */
	const struct parked *below = parked_at(parked_place(lane->top->sp) - 1);
	bool is_away = below && is_at_home(below->sp);

	*resumed = is_exit ? find_for_exit(event, distance) : find_for_entry(lane, event, distance);
	if (*resumed)
		parked_remove(*resumed);
	unlock();
	return *resumed || (!is_exit && starts_stack(lane, event, distance, is_away));
}

bool switch_may_follow(struct lane *lane, uint64_t ticks, uintptr_t sp)
{
	if (lane->sees_switches)
		return lane->switched_at >= ticks;
	if (is_sheltered) /* perhaps with the lock, which find_home() takes */
		return false;
	find_home();
	return __atomic_load_n(&parked_count, __ATOMIC_RELAXED) ||
	       (!is_at_home(sp) && !is_on_signal_stack(lane));
}
