/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An ordinary user can lock a ring for only a few dozen of the kernel's stack copies, and cannot
 * raise the recorder's priority. The pump is a task that does nothing but move those records,
 * without the unfilled part of each copy, into a large ring in ordinary memory, the spool. It does
 * not wait for the recorder's work, and uses so little time that the scheduler lets it run at once.
 */
#pragma once

#include "daemon/source/perf_ring.h"

struct perf_pump;

struct pump_listener {
	/* Called in the recorder's thread before each round, with rivals_count(). */
	void (*hear_of_rivals)(struct pump_listener *self, uint32_t count);
};

/*
 * From now on each of `rings`, which are open and empty, reads a spool of `spool_size` bytes, a
 * power of two. The pump changes the source's `rings` and `wake_fds` to suit.
 */
struct error *perf_pump_create(struct source *source, struct perf_ring *const *rings, size_t count,
			       size_t spool_size, struct pump_listener *listener,
			       struct perf_pump **out);
/* Before the rings are closed. */
void perf_pump_destroy(struct perf_pump *pump);

/* Makes a spool count as crowded if the kernel's ring behind it has been. */
void perf_pump_tell_of_crowding(struct perf_pump *pump);
/* Its CPU time since the last call, as far as the recorder's own clock leaves that out. */
uint64_t perf_pump_take_cost(struct perf_pump *pump);
