/* SPDX-License-Identifier: MIT */
/* Copies the store to its file in the session directory. All of this needs the lock. */
#pragma once

#include "probe/system.h"

enum snapshot_writer {
	BY_PROGRAM,
	BY_KEEPER,
};

/* Once, so that a later chdir() or setenv() does not matter. Returns 0 or an errno value. */
int snapshot_choose_directory(void);
const char *snapshot_directory(void);
/* Reads the names that threads have now. */
void snapshot_name_threads(void);
/* Whether the records differ from those last saved. */
bool snapshot_is_stale(void);
/* Replaces the file in one step. Returns 0 or an errno value. */
int snapshot_save(enum snapshot_writer writer);
