/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads command lines in threads of their own, so that a stuck process cannot stall a recording. */
#pragma once

#include "daemon/collect/argument_filter.h"

struct argument_query {
	uint32_t pid;
	uint64_t tag; /* the caller's */
	char name[32];
	/* The answer. */
	uint64_t read_at;
	char line[FILTERED_ARGUMENTS_SIZE];
};

struct argument_readers;

/* NULL when memory runs out. */
struct argument_readers *argument_readers_create(void);
/* Waits for no thread: the last one to end frees it. Accepts NULL. */
void argument_readers_destroy(struct argument_readers *readers);

/* Queues a query. It is dropped if there is no room. */
void argument_readers_ask(struct argument_readers *readers, const struct argument_query *query);
/* Starts a thread if queries are waiting, in case the earlier threads are stuck. */
void argument_readers_start(struct argument_readers *readers);
/* Takes the oldest answer, if it was read before `time`. */
bool argument_readers_take(struct argument_readers *readers, uint64_t time,
			   struct argument_query *answer);
