/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session names binaries, and may itself be a link to another. This finds who is behind that. */
#pragma once

#include "report/query/request.h"

/*
 * Adds the owners of the request's sessions to search.authors. Fails if another user's link leads
 * to a session that they could not read.
 */
struct error *request_find_session_authors(struct request *request);
