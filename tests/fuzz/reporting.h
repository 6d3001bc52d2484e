/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reports the session in the scratch folder. */
#pragma once

#include "report/report.h"
#include "tests/fuzz/support.h"

/* `choice` picks one of `views`, a format that it has, and the options. */
static inline void report_scratch_session(const enum view *views, size_t count, unsigned int choice)
{
	static const char *const formats[] = { "text", "csv",	"xml",	     "folded",
					       "json", "pprof", "callgrind", "html" };
	CLEANUP(request_free) struct request request = { .session_dir = scratch_directory() };
	struct layout layout = { .view = views[rand_r(&choice) % count],
				 .format = formats[rand_r(&choice) % ARRAY_SIZE(formats)],
				 .output_path = "/dev/null",
				 .command_line = "opreport" };
	const struct writer *writer;

	if (layout.view == VIEW_SYMBOLS) {
		layout.details = rand_r(&choice) % 2;
		layout.inclusive = rand_r(&choice) % 2;
	}
	if (!succeeded(writer_find(&layout, &writer)))
		layout.format = "text";
	succeeded(report_run(&request, &layout, &quiet_notifier));
}
