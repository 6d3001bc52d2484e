/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far a recording can be trusted. Samples are counted here, not weighed. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "lib/session/model.h"

struct health {
	/* Of the sessions as a whole. */
	uint64_t kept;
	uint64_t notes[NOTE_KIND_COUNT]; /* the sum, or the largest, of each kind's values */
	uint64_t damaged_bytes, damaged_samples;
	uint32_t unreadable_segments;
	uint32_t cut_segments;	   /* that end within a block, and are not still being written */
	uint32_t dropped_segments; /* the oldest ones, which made way under --max-size */
	uint32_t runs, unfinished_runs;
	uint64_t duration_us; /* of all runs */
	uint64_t cpu_time_us; /* the same, times their CPUs */

	/* Of the selected samples. */
	uint64_t selected;
	uint64_t complete, limited, truncated;
	uint64_t kernel_cut;
	struct u64_map cuts; /* by pair_key(enum stack_end, the image that the walk ended in) */
};

/* Stacks that were truncated for one reason in one image. */
struct health_cut {
	uint64_t samples;
	uint32_t image;
	const char *reason, *remedy;
};

typedef VEC(struct health_cut) health_cut_list;

/* Most frequent first. */
struct error *health_list_cuts(const struct health *health, health_cut_list *cuts);
/* By the source's own count, less those dropped on request: it should equal kept + lost. */
uint64_t health_taken(const struct health *health);
uint64_t health_lost(const struct health *health);
void health_free(struct health *health);
