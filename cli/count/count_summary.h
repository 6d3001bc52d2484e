/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What ocount adds below its table when it is given no events. */
#pragma once

#include "cli/count/count_table.h"

/* Of the commands that we have waited for. */
struct command_usage {
	double user_s, system_s, switches;
};

struct command_usage command_usage_so_far(void);

/* Adds the summary's events to the default one, which is all that `set` has. */
struct error *count_summary_add_events(const struct machine *machine, struct event_set *set);
/* `usage` is the sum of the runs, or NULL if the target was not a command. */
struct error *count_summary_print(const struct count_table *table, const struct counting *counting,
				  const struct command_usage *usage, FILE *out);
