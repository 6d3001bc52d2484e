/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What ocount does once its options are understood. */
#pragma once

#include "cli/count/count_summary.h"

enum ocount_target {
	OCOUNT_COMMAND,
	OCOUNT_SYSTEM,
	OCOUNT_CPUS,
	OCOUNT_PROCESSES,
	OCOUNT_THREADS,
};

struct ocount_plan {
	enum ocount_target target;
	const char *const *command; /* or NULL; for another target, it sets the duration */
	const char *ids;	    /* a well-formed list of CPUs, processes or threads */
	uint64_t interval_ms, interval_count, repeats;
	struct count_table table;
	struct metric_sets metrics;
	bool has_summary;
	/* Set by the run, if the runs in the table are of a command that has ended. */
	bool has_usage;
	struct command_usage usage;
	FILE *out;
	int command_status; /* set by the run: the last one that was not 0 */
};

/* Counts and prints. `counting` has no sites yet. */
struct error *ocount_run(struct ocount_plan *plan, struct counting *counting);
