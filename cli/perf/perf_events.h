/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events as perf's users name them, such as cycles:u, turned into our specs. */
#pragma once

#include "cli/perf/translation.h"
#include "events/machine.h"

struct perf_events {
	string_list names;	     /* as they were given */
	uint64_t period;	     /* of each, or 0 */
	bool user_only, kernel_only; /* for those that do not say so themselves */
	bool is_for_counting;
};

/* Takes the value of -e. The names are kept in `translation`. */
struct error *perf_events_take(struct perf_events *events, struct translation *translation,
			       const char *list);
/* Adds an --events option for each. */
struct error *perf_events_translate(const struct perf_events *events, const struct machine *machine,
				    struct translation *translation);
