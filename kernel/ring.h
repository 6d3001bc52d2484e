/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One CPU's queue of records, which the reader maps. The reader can write to all of it, so only
 * `tail` is ever read back, and a tail that makes no sense means a full ring.
 */
#ifndef OPSCOPE_RING_H
#define OPSCOPE_RING_H

#include <linux/mm_types.h>

#include "abi.h"

struct ring {
	struct opscope_ring_header *shared;
	void *data;
	u32 size;
	u32 head;
};

int ring_init(struct ring *ring, u32 size);
void ring_free(struct ring *ring);
int ring_map(struct ring *ring, struct vm_area_struct *vma);

/* Contiguous room for a record of up to `size` bytes, or NULL. */
void *ring_reserve(struct ring *ring, u32 size);
/* Publishes the first `size` bytes of that room. */
void ring_commit(struct ring *ring, u32 size);

static inline u32 ring_tail(const struct ring *ring)
{
	/* Pairs with the reader's release: it is done with all that lies before. */
	return smp_load_acquire(&ring->shared->tail);
}

static inline u32 ring_used(const struct ring *ring)
{
	return min(ring->head - ring_tail(ring), ring->size);
}

#endif
