/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up the files of probe data, one by one, into a struct calls. */
#pragma once

#include "lib/base/intern.h"
#include "report/model/calls.h"

struct weighted_length {
	uint64_t length, count;
};

typedef VEC(struct weighted_length) length_list;

/* Zeroed but for its first four members. */
struct sums {
	struct calls *calls;
	const struct request *request;
	const struct spec *spec;
	struct symbolizer *symbolizer;
	const struct session_run *run; /* of samples beside the next file, or NULL */

	struct intern_table groups, images, functions, timers; /* ids are indices + 1 */
	struct call_group merged; /* the doubts of all files, unless they are separated */
	struct u64_map arcs;
	VEC(length_list) lengths; /* of each timer */
	double call_costs, timer_costs;
	uint64_t call_count, interval_count;
};

/* Whether the spec selects any thread of the process. */
bool sums_select(const struct spec *spec, const struct probe_data *data);
struct error *sums_add(struct sums *sums, const struct probe_data *data);
/* Names, hides and sorts. */
struct error *sums_finish(struct sums *sums);
void sums_free(struct sums *sums);

/* Of doubts.c: */
/* Notes in a group what a file that adds to it lacks. */
void doubts_add_file(struct call_group *group, const struct probe_data *data);
/* Hands the doubts of each group to its rows. */
void doubts_finish(struct sums *sums);

/* Of timer_sums.c: */
struct error *sums_add_timer(struct sums *sums, const struct probe_data *data,
			     const struct probe_timer *record, uint32_t group);
void sums_finish_timers(struct sums *sums);

static inline bool sums_is_unfinished(const struct probe_header *header)
{
	return header->state == PROBE_RUNNING && header->flags & PROBE_IS_SNAPSHOT;
}

/* What is left of an interval after the probes' cost can be below zero. */
static inline uint64_t ticks_to_time(const struct probe_data *data, double ticks)
{
	double time = ticks * probe_data_tick(data) + 0.5;

	return time < 0 ? 0 : time < 0x1p63 ? (uint64_t)time : INT64_MAX;
}
