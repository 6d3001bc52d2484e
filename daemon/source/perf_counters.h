/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The counters of the perf_event source. A CPU's own counters report their value with each sample,
 * and take any period. A task's are inherited by its children, which allows neither: their samples
 * weigh a fixed period, from a ladder (see struct pace).
 */
#pragma once

#include "daemon/source/common.h"
#include "daemon/source/perf_cost.h"
#include "daemon/source/perf_pace.h"
#include "daemon/source/perf_ring.h"
#include "lib/base/map.h"

#define EVENT_TICK EVENTS_MAX /* the timer that reads a PMU which has no interrupt */

struct perf_counter {
	int fd;
	uint32_t event, rung;
	bool is_member;		 /* of the tick's group, whose members follow it in their list */
	bool is_mode_unfiltered; /* it samples modes that were not asked for */
	bool is_after_gap;	 /* its next sample also counts those that were lost */
	uint64_t sampled_value;	 /* at its last sample */
	uint64_t throttled_at;	 /* or 0 */
	uint64_t read_value, read_enabled_ns, read_lost; /* at the last maintenance */
};

struct perf_cpu {
	struct perf_ring ring;
	struct perf_sampler *sampler;
	VEC(struct perf_counter) counters;
	struct u64_map by_id;	  /* the counter's index, plus 1 */
	uint64_t last_seen_alive; /* whole CPUs only */
	uint64_t delivered, lost, stack_bytes, throttled_ns, overslept_ns; /* not yet noted */
};

struct perf_sampler {
	struct source source;
	const struct recording_options *options;
	bool whole_cpus, uses_ticks, is_user_only, is_running;
	bool told_of_modes, told_of_busy_pmu;
	struct perf_event_attr attr; /* what all counters share */
	struct perf_layout layout;
	id_list tids;
	struct pace paces[EVENT_TICK + 1];
	uint64_t noted_periods[EVENTS_MAX];
	uint64_t maintained_at;
	double brake_rate; /* samples a second that the rings are trusted to carry */
	struct perf_cost cost;
	struct cost_tally tally;
	struct perf_sample sample;
	struct perf_cpu cpus[];
};

/* Opens a CPU's counters, switched off. Its ring is open. */
struct error *perf_counters_open(struct perf_cpu *cpu);
void perf_counters_close(struct perf_cpu *cpu);
/* Makes the counters of `event`, or of all if it is NOTE_ANY, follow is_running and their pace. */
struct error *perf_counters_apply(struct perf_cpu *cpu, int32_t event);

static inline bool perf_event_is_polled(const struct perf_sampler *sampler, uint32_t event)
{
	return sampler->uses_ticks && event != EVENT_TICK &&
	       event_is_hardware(&sampler->options->events->events[event]);
}
