/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a session from the recording of perf or simpleperf. */
#pragma once

#include "daemon/options.h"
#include "lib/base/reader.h"
#include "lib/image/image.h"

struct import_options {
	struct session_writer_options session;
	/* With NULL, no file of this machine is opened that is not named below. */
	struct locator *locator;
	/* These may be NULL. */
	const char *perf_cache; /* where perf keeps copies by build ID: ~/.debug */
	const char *kallsyms, *vmlinux;

	uint64_t written_ns; /* the time of day at which the file was last written, or 0 */
	bool is_verbose;
	const struct notifier *notifier;
};

struct import;

/*
 * Checks the recording, and writes nothing yet. The first of `parts` holds the bytes of the file;
 * any others are the data.N of `perf record --threads`. The arguments must outlive *out.
 */
struct error *import_open(const struct reader *parts, size_t part_count,
			  const struct import_options *options, struct import **out);
void import_close(struct import *import); /* accepts NULL */
DEFINE_AUTO(struct import *, import_close)

/* Adds the recording to the session, as one run. Once only. */
struct error *import_run(struct import *import, struct recording_totals *totals);
