// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/cpu_history.h"

#include "lib/base/map.h"

/* The work for a wait grows with its length, and not with a storm of switches inside it. */
#define SLICES_ALWAYS_READ 32
#define NS_PER_FURTHER_SLICE (50 * NSEC_PER_USEC)

/* 1 is the latest. */
static const struct slice *slice_before(const struct cpu_history *cpu, uint64_t back)
{
	return &cpu->slices[(cpu->count - back) % RECENT_SLICES];
}

void cpu_history_add(struct cpu_history *cpu, uint64_t start, uint32_t tid)
{
	if (!cpu->count || slice_before(cpu, 1)->tid != tid)
		cpu->slices[cpu->count++ % RECENT_SLICES] = (struct slice){ start, tid };
}

struct error *cpu_history_longest(const struct cpu_history *cpu, uint32_t waiter, uint64_t from,
				  uint64_t now, struct cpu_share *longest)
{
	CLEANUP(u64_map_free) struct u64_map shares = {};
	uint64_t reach =
		MIN(SLICES_ALWAYS_READ + (now - from) / NS_PER_FURTHER_SLICE, RECENT_SLICES);

	*longest = (struct cpu_share){};
	if (cpu->count > reach && slice_before(cpu, reach)->start > from)
		return NULL;
	for (uint64_t back = 1, end = now; back <= MIN(cpu->count, reach) && end > from; back++) {
		const struct slice *slice = slice_before(cpu, back);
		uint64_t start = MIN(MAX(slice->start, from), end);
		uint64_t ns = u64_map_get(&shares, slice->tid) + end - start;

		if (ns)
			TRY_ALLOC(u64_map_set(&shares, slice->tid, ns));
		/* Threads that have exited all have one id, so their sum means nothing. */
		if (ns > longest->ns && slice->tid != waiter && slice->tid != UINT32_MAX)
			*longest = (struct cpu_share){ slice->tid, ns };
		end = start;
	}
	return NULL;
}
