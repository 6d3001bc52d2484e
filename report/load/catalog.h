/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sessions of a session dir or an archive, for opreport --sessions. */
#pragma once

#include "lib/session/summary.h"
#include "report/query/request.h"

struct catalog_entry {
	const char *name; /* as session: takes it */
	struct session_summary summary;
};

struct catalog {
	VEC(struct catalog_entry) sessions; /* newest first */
	struct arena strings;
};

/* Fills a zeroed catalog, which is to be freed also after a failure. It fails if there is none. */
struct error *catalog_load(const struct request *request, struct catalog *catalog);
void catalog_free(struct catalog *catalog);
