/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The log beside the sessions. A line that cannot be written is dropped: it must stop nothing. */
#pragma once

#include "daemon/control/session_dir.h"
#include "daemon/record/recorder.h"

struct log {
	const struct session_dir *dir;
	const char *name;
	const char *statistics_title; /* scripts look for OProfile's */
	uid_t owner;		      /* who is given the file, if not 0 */
};

void log_line(const struct log *log, const char *format, ...) PRINTF(2, 3);
/* What the run is about to record. */
void log_run(const struct log *log, const struct recording_options *options, const char *source);
void log_statistics(const struct log *log, const struct recording_totals *totals);

/* Tells of the samples that a run lost, and of a rate that was not the one asked for. */
void notify_of_gaps(const struct notifier *notifier, const struct recording_totals *totals);
