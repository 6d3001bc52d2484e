/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of oparchive: sessions, and all that reports on them need, in one directory. */
#pragma once

#include "report/query/request.h"

struct archive_options {
	const char *directory; /* NULL only with `lists_files` */
	bool lists_files;      /* prints what would be copied on stdout, and copies nothing */
	bool omits_sources;
};

struct error *archive_run(const struct request *request, const struct archive_options *options,
			  const struct notifier *notifier);
