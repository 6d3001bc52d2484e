/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Processes that live on after the kernel has told of their exit. It does so when it takes a user's
 * counters away from a set-uid or execute-only program.
 */
#pragma once

#include "lib/base/vec.h"

struct unwatched_process {
	uint32_t pid;
	uint64_t since; /* when it left, or was last looked at */
	uint64_t used_ns;
};

/* Zeroed, it is empty. */
struct unwatched {
	VEC(struct unwatched_process) processes;
	uint64_t used_ns; /* by all of them, as far as they were seen */
};

void unwatched_free(struct unwatched *unwatched);
/* For every process that exits. Beyond a limit, or without memory, it goes unseen. */
void unwatched_add(struct unwatched *unwatched, uint32_t pid, uint64_t time);
/* Adds what they have used since the last look, and forgets those that have gone. */
void unwatched_look(struct unwatched *unwatched, uint64_t now);
