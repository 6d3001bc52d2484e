/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From sessions on disk to a profile. */
#pragma once

#include <errno.h>

#include "lib/session/directory.h"
#include "report/load/sample_tap.h"
#include "report/model/profile.h"

/* The os_code of the error for a spec that matches no sample. */
#define LOAD_NOTHING_SELECTED ENOMSG

/*
 * Reads what `spec`, one of the request's two, selects, and names it. The request and the
 * notifier, which hears of binaries that cannot be used, must outlive the profile.
 */
struct error *profile_load(const struct request *request, const struct spec *spec,
			   const struct profile_needs *needs, const struct notifier *notifier,
			   struct profile **out);

/* For a report of which -i and -e leave nothing. */
struct error *load_error_all_hidden(void);

/* How far a growing session has been read. Zeroed, it is at the start of the newest segment. */
struct session_tail {
	struct segment_reader *reader;
	ino_t inode;
	uint64_t blocks;	  /* read so far */
	enum recording_mark mark; /* as it was before the latest call read anything */
	bool has_ended;		  /* the latest call met the end of the recording */
};

/* As profile_load(), but of what was appended since the last call. */
struct error *profile_load_appended(const struct request *request,
				    const struct profile_needs *needs, struct session_tail *tail,
				    struct profile **out);
void session_tail_close(struct session_tail *tail);
