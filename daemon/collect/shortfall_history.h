/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When an event's samples fell short of its count. A shortfall is found only at the end of a thread
 * or at a check of the whole target, and this dates it. Times are CLOCK_MONOTONIC nanoseconds.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* The time between two readings of the target's counters. */
struct history_slice {
	uint64_t start, end;
	int64_t lacking; /* counted, and neither sampled nor yet written as unsampled */
	uint64_t ran_ns, exits, unwatched_ns;
};

/* Zeroed, it is empty. */
struct shortfall_history {
	VEC(struct history_slice) slices;
	uint64_t written_since; /* with times after the last slice */
};

/* What the events of a slice are taken to be in proportion to. */
enum dating {
	DATE_BY_LACK,
	DATE_BY_RUNNING,
	DATE_BY_EXITS,
	DATE_BY_UNWATCHED, /* the CPU time of processes that have lost their counters */
};

struct shortfall {
	uint64_t weight;
	uint64_t from, to; /* it arose in between; `from` is 0 for any time before `to` */
	uint64_t period;   /* no part is made lighter than this */
	enum dating dating;
};

void shortfall_history_free(struct shortfall_history *history);
/* The slice follows the last one. Old slices are merged. False when memory runs out. */
bool shortfall_history_add(struct shortfall_history *history, struct history_slice slice);
/* Divides a shortfall into parts, and has each written with its time. */
struct error *
shortfall_history_spread(struct shortfall_history *history, const struct shortfall *shortfall,
			 struct error *(*write)(void *context, uint64_t time, uint64_t weight),
			 void *context);
