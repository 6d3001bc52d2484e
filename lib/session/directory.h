/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where sessions are kept. A "session dir" holds samples/NAME/, one directory for each session,
 * which holds its segment files.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define SESSION_DIR_VARIABLE "OPSCOPE_SESSION_DIR"
#define SESSION_DIR_SYSTEM "/var/lib/oprofile"
#define SESSION_DIR_LOCAL "oprofile_data"
#define SEGMENT_NAME_FORMAT "%08u.seg"

struct segment_file {
	uint32_t number;
	uint64_t size;
	char *path;
};

typedef VEC(struct segment_file) segment_list;

/* The segments of the session at `directory`, oldest first; none if there is no such directory. */
struct error *session_list_segments(const char *directory, segment_list *list);
void segment_list_free(segment_list *list);

/* Deletes a session's segments, then its directory unless more is in it. */
struct error *session_remove(const char *directory);
