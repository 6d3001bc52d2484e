/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The metrics of a profile's functions, and the cause that they point to. Cores are never mixed. */
#pragma once

#include "report/analysis/estimate.h"

#define WHOLE_RUN 0 /* in place of a function */

struct core_metrics {
	uint32_t core_type;
	uint32_t base; /* the event that ranks functions: cycles, if they were recorded */
	metric_list metrics;
	VEC(struct event_sums *) sums; /* by function; NULL if it has too few samples */
};

/* Set the first three and zero the rest. Needs DETAIL_METRICS, and for `is_inclusive` stacks. */
struct metric_table {
	const struct profile *profile;
	const uint32_t *aliases; /* optional, by function: the one whose row it shares */
	bool is_inclusive;
	VEC(struct core_metrics) cores; /* those with samples, and with events for some metric */
	struct arena arena;
};

/* Free the table also after a failure. */
struct error *metric_table_fill(struct metric_table *table);
void metric_table_free(struct metric_table *table);
/* For a table with cores. */
void metric_table_tell_of_other_runs(const struct metric_table *table,
				     const struct notifier *notifier);
/* For a table without cores. */
struct error *metric_table_explain_emptiness(const struct metric_table *table);

struct metric_row {
	struct cost cost; /* in the base event */
	bool has_figures;
	struct diagnosis diagnosis;
	uint32_t evidence; /* with a cause: the event whose samples show where it lies */
	struct figure figures[METRICS_MAX]; /* one for each of the core's metrics */
};

void metric_table_row(const struct metric_table *table, const struct core_metrics *core,
		      uint32_t function, struct metric_row *row);

/*
 * Gives each function its cause on the core where it ran most. Then drops the events that were
 * recorded for metrics alone, but with `keeps_evidence` not those that show some function's cause.
 */
struct error *profile_name_causes(struct profile *profile, bool keeps_evidence);
