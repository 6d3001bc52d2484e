/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flags that perf record and perf top share, turned into a request for operf. */
#pragma once

#include "cli/perf/perf_events.h"
#include "cli/record/operf_options.h"
#include "cli/shell/options.h"

extern const struct poptOption sampling_options[];

/* Zeroed before the first option. */
struct sampling_flags {
	struct translation operf;
	struct perf_events events;
	struct operf_request request;
	bool has_target, has_frequency;
};

/* Takes one of sampling_options, or OPTION_FOREIGN. */
struct error *sampling_flags_take(struct sampling_flags *flags, int code, const char *value);
/* Fills flags->request. `command` ends with NULL. With no target, it is the whole system. */
struct error *sampling_flags_finish(struct sampling_flags *flags, const char *const *command);
void sampling_flags_free(struct sampling_flags *flags);
