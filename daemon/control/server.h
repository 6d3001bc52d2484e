/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's life: it records, and between two batches of samples it answers opcontrol. */
#pragma once

#include "daemon/control/service.h"

struct server;

/* Takes the session dir, listens, and drops privileges. With `verbose` each request is logged. */
struct error *server_create(const char *session_dir, const struct planner *planner, bool verbose,
			    struct server **out);
void server_destroy(struct server *server); /* accepts NULL */
DEFINE_AUTO(struct server *, server_destroy)

/* Returns after a shutdown request, SIGTERM or SIGINT, with all samples on disk. */
struct error *server_run(struct server *server);
