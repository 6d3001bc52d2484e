/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Addresses that wait to be traced, each with the state in which control gets there. */
#pragma once

#include "lib/base/vec.h"
#include "lib/unwind/code/state.h"

struct edge {
	uint32_t address;
	bool is_conditional;
	struct state state;
};

typedef VEC(struct edge) edge_list;

struct queued_edge {
	uint32_t address, slot;
};

/*
 * Gives the lowest address first. A zeroed one is empty. Lowering `count` takes back the edges that
 * were added last, as long as none has been taken since.
 */
struct edge_queue {
	size_t count, heap_count; /* the first of `order` wait, and the first of those are a heap */
	VEC(struct queued_edge) order; /* one for each slot */
	VEC(struct state) slots;
};

/* These two fail when there are too many edges, and when memory runs out. */
bool edge_list_add(edge_list *list, uint32_t address, const struct state *state,
		   bool is_conditional);
bool edge_queue_add(struct edge_queue *queue, uint32_t address, const struct state *state);
/* False if it is empty. */
bool edge_queue_take(struct edge_queue *queue, struct edge *edge);
void edge_queue_free(struct edge_queue *queue);

static inline void edge_queue_clear(struct edge_queue *queue)
{
	queue->count = queue->heap_count = 0;
}
