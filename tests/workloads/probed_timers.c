// SPDX-License-Identifier: GPL-2.0-or-later
/* Timers and functions on a clock that moves only when told to, so every figure is known. */
#include "probe/opprobe.h"

#define MS UINT64_C(1000000)

static uint64_t now;

uint64_t opprobe_clock(void)
{
	return now;
}

static void work(uint64_t length)
{
	now += length;
}

static void recursive(int depth)
{
	OPPROBE_START(recursive_timer);
	if (depth) {
		recursive(depth - 1);
		work(10 * MS);
	}
	OPPROBE_STOP(recursive_timer);
}

static void begin_elsewhere(void)
{
	OPPROBE_START(first);
}

static void overlap(void)
{
	begin_elsewhere();
	now += 1 * MS;
	OPPROBE_START(second);
	now += 2 * MS;
	OPPROBE_STOP(first);
	now += 4 * MS;
	OPPROBE_STOP(second);
}

/* Each length from 1 to 1000 microseconds, in a scrambled order. */
static void spread(void)
{
	for (int i = 0; i < 1000; i++) {
		OPPROBE_SCOPE(request);
		now += (i * 373 % 1000 + 1) * UINT64_C(1000);
	}
}

int main(void)
{
	recursive(5);
	overlap();
	spread();
	OPPROBE_STOP(stray);
	OPPROBE_START(stray);
	work(3 * MS);
	OPPROBE_STOP(stray);
	OPPROBE_STOP(stray);
	return 0;
}
