/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of opgprof: the samples of one image and one event, as gmon.out. */
#pragma once

#include "report/query/request.h"

struct gprof_options {
	const char *output_path;
	const char *symbols_path; /* for gprof -S, or NULL */
};

struct error *gprof_run(const struct request *request, const struct gprof_options *options,
			const struct notifier *notifier);
