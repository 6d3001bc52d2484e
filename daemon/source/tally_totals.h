/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes one total for each event of what the tally's counters and the scheduler have seen. */
#pragma once

#include "daemon/source/source.h"
#include "daemon/source/target_usage.h"
#include "events/counting.h"

/* What has been counted so far. tally.c opens and reads the counters. */
struct tally {
	const struct recording_options *options;
	const struct source *samples;
	struct event_set events; /* as they are counted */
	bool is_comparable[EVENTS_MAX];
	struct counting counting;
	struct reading totals[EVENTS_MAX], cpu_totals[EVENTS_MAX];
	struct target_usage usage;
	bool tells_each_thread; /* its count, when it ends */
	bool has_stopped;
	uint64_t settled_at;
};

static inline const struct event *tally_event(const struct tally *tally, uint32_t index)
{
	return &tally->options->events->events[index];
}

/* A timer, and an old PMU, count in both modes even where only one is sampled. */
static inline bool tally_counts_as_sampled(const struct tally *tally, const struct event *event)
{
	return event->user == event->kernel || event->kind == EVENT_SOFTWARE ||
	       (event_is_hardware(event) && machine_filters_modes(tally->options->machine));
}

static inline bool tally_is_counted_on_cpus(const struct tally *tally, uint32_t index)
{
	return tally->samples->sees_all_processes && event_is_hardware(tally_event(tally, index));
}

static inline const struct reading *tally_total(const struct tally *tally, uint32_t index)
{
	return &(tally_is_counted_on_cpus(tally, index) ? tally->cpu_totals : tally->totals)[index];
}

/* For what no known gap explains. */
enum unsampled_cause tally_usual_cause(const struct tally *tally, uint32_t index, uint64_t count);
/* The events that `ns` more would have brought, at the rate that the sampling counters saw. */
uint64_t tally_estimate(const struct tally *tally, uint32_t index, uint64_t ns);
/* Gives the collector the totals up to `now`, at which the counters were read. */
struct error *tally_reconcile(struct tally *tally, uint64_t now, struct collector *collector);
