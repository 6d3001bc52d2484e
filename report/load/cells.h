/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the cell of a profile that a sample belongs in. */
#pragma once

#include "report/model/profile.h"

#define CELL_BATCH 32

/* Cell numbers, from 1, in open addressing: 4 bytes a slot, as the cells hold their own keys. */
struct cell_index {
	uint32_t *slots;
	uint32_t mask;
	/* Cells are looked up in batches, so that their cache misses overlap. */
	uint32_t queued;
	struct profile_cell queue[CELL_BATCH];
};

/* Adds the cost of each queued cell to its equal, or appends it. A zeroed index is empty. */
struct error *cells_flush(struct profile *profile, struct cell_index *index);

/* The caller fills in the cell that this returns, and then calls cells_commit(). */
static inline struct profile_cell *cells_next(struct cell_index *index)
{
	return &index->queue[index->queued];
}

static inline struct error *cells_commit(struct profile *profile, struct cell_index *index)
{
	return ++index->queued < CELL_BATCH ? NULL : cells_flush(profile, index);
}

/* Doubles the profile's intervals until `max_buckets` (0 for any number) span its samples. */
struct error *cells_fit_time(struct profile *profile, struct cell_index *index,
			     uint32_t max_buckets);
void cell_index_free(struct cell_index *index);
