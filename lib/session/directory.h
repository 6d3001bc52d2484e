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
#define SESSION_LOCK_NAME "lock"
#define DAEMON_LOG_NAME "oprofiled.log"
#define OPERF_LOG_NAME "operf.log"
#define SESSION_CURRENT "current"
#define SESSION_PREVIOUS "previous"

#define SEGMENT_NAME_FORMAT "%08u.seg"
/* A segment gets its name once it has its first block, so a reader never meets it without. */
#define SEGMENT_DRAFT_NAME ".opscope-draft"
#define SEGMENT_TRIMMED_NAME ".opscope-trimmed"
#define SESSION_EXPIRY_NAME ".opscope-expiry"

struct segment_file {
	uint32_t number;
	uint64_t size;
	char *path;
};

typedef VEC(struct segment_file) segment_list;

/* The segments of the session at `directory`, oldest first; none if there is no such directory. */
struct error *session_list_segments(const char *directory, segment_list *list);
void segment_list_free(segment_list *list);

/* Until `directory_fd` is closed, as it is when its process dies. */
void session_mark_as_recording(int directory_fd);

enum recording_mark {
	MARK_UNKNOWN,
	MARK_ABSENT,
	MARK_PRESENT,
};

/* A mark may be visible only on the machine that set it. */
enum recording_mark session_recording_mark(const char *directory);

/* Whether we would give a segment or a probe file this name. */
bool session_is_data_name(const char *name);
/* Whether the entry `name` of the directory `at` has both such a name and such contents. */
bool session_is_data_file(int at, const char *name);

struct session_contents {
	size_t data_files;
	size_t other_files; /* entries that we did not write, such as a user's notes */
	uint64_t size;	    /* of the data */
	time_t modified;    /* the same */
	bool is_unreadable; /* it may hold anything */
};

/* Of the directory `name` in `at`. All zero if there is no such directory. */
struct session_contents session_survey(int at, const char *name);

/*
 * Deletes what we wrote in the session `name` of the directory `at`, then its directory unless more
 * is in it. `path` is for the error.
 */
struct error *session_remove_at(int at, const char *name, const char *path);
