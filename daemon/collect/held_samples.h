/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives samples their thread and writes them, holding back those that are not yet final. */
#pragma once

#include "daemon/collect/tasks.h"

/* A sample of an exec that has not yet mapped its program, to which it will be charged. */
struct early_sample {
	struct thread *thread; /* counted in its references */
	struct session_sample sample;
};

struct held_samples {
	struct output *output;
	struct tasks *tasks;
	struct recording_totals *totals;
	uint32_t event_count;
	VEC(struct early_sample) early;
	VEC(struct session_sample) idle_runs; /* by CPU and event; none where the weight is 0 */
	VEC(bool) is_idle;		      /* by CPU: it may have a run */
};

/* Call held_samples_free() also after a failure. */
struct error *held_samples_init(struct held_samples *held, struct output *output,
				struct tasks *tasks, struct recording_totals *totals);
void held_samples_free(struct held_samples *held);

/* Adds `sample` once for each weight of `raw`. Without `thread`, it has its own and is final. */
struct error *held_samples_add(struct held_samples *held, struct thread *thread,
			       const struct raw_sample *raw, struct session_sample *sample);
/* Writes the early samples of `pid`, or of all if it is 0. Call before a thread changes. */
struct error *held_samples_write_early(struct held_samples *held, uint32_t pid);
struct error *held_samples_write_all(struct held_samples *held);
