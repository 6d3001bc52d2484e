/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who had a CPU lately, to tell what ran while a thread waited. */
#pragma once

#include "lib/base/error.h"

#define RECENT_SLICES 8192

/* A slice lasts until the next begins. Zeroed, it is empty. */
struct cpu_history {
	struct slice {
		uint64_t start;
		uint32_t tid;
	} slices[RECENT_SLICES];
	uint64_t count; /* of all so far */
};

struct cpu_share {
	uint32_t tid;
	uint64_t ns;
};

/* Does nothing if that thread has the CPU already. */
void cpu_history_add(struct cpu_history *cpu, uint64_t start, uint32_t tid);
/*
 * Who but `waiter` had the CPU for longest from a time until `now`. `ns` is 0 if that is not
 * known: the answer for only a part of the time would be a guess.
 */
struct error *cpu_history_longest(const struct cpu_history *cpu, uint32_t waiter, uint64_t from,
				  uint64_t now, struct cpu_share *longest);
