// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/edges.h"

#define EDGES_MAX 4096 /* in each list or queue */

bool edge_list_add(edge_list *list, uint32_t address, const struct state *state,
		   bool is_conditional)
{
	if (list->count == EDGES_MAX || !vec_reserve(list, list->count + 1))
		return false;

	struct edge *edge = &list->items[list->count++];

	edge->address = address;
	edge->is_conditional = is_conditional;
	state_copy(&edge->state, state);
	return true;
}

static bool add_slot(struct edge_queue *queue)
{
	size_t slot = queue->slots.count;

	if (slot == EDGES_MAX || !vec_reserve(&queue->slots, slot + 1) ||
	    !vec_push(&queue->order, (struct queued_edge){ .slot = slot }))
		return false;
	queue->slots.count++;
	return true;
}

bool edge_queue_add(struct edge_queue *queue, uint32_t address, const struct state *state)
{
	if (queue->count == queue->order.count && !add_slot(queue))
		return false;

	struct queued_edge *edge = &queue->order.items[queue->count++];

	edge->address = address;
	state_copy(&queue->slots.items[edge->slot], state);
	return true;
}

static void sift_up(struct queued_edge *heap, size_t at)
{
	struct queued_edge edge = heap[at];

	for (; at && edge.address < heap[(at - 1) / 2].address; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = edge;
}

static void sift_down(struct queued_edge *heap, size_t count, struct queued_edge edge)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].address < heap[child].address;
		if (edge.address <= heap[child].address)
			break;
		heap[at] = heap[child];
	}
	heap[at] = edge;
}

bool edge_queue_take(struct edge_queue *queue, struct edge *edge)
{
	struct queued_edge *heap = queue->order.items;

	if (!queue->count)
		return false;

	size_t last = --queue->count;

	while (queue->heap_count < last)
		sift_up(heap, queue->heap_count++);

	/* Most often the edge that was added last is the lowest, and never enters the heap. */
	struct queued_edge lowest = heap[last];

	if (last && heap[0].address < lowest.address) {
		lowest = heap[0];
		sift_down(heap, last, heap[last]);
		heap[last] = lowest;
	}
	queue->heap_count = last;
	edge->address = lowest.address;
	state_copy(&edge->state, &queue->slots.items[lowest.slot]);
	return true;
}

void edge_queue_free(struct edge_queue *queue)
{
	vec_free(&queue->order);
	vec_free(&queue->slots);
	edge_queue_clear(queue);
}
