// SPDX-License-Identifier: MIT
#include "probe/lane.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/images.h"

#define FIRST_FRAMES 64
#define FIRST_EDGES 128
#define FIRST_INDEX 1024
#define MAX_EDGES (256 * 1024) /* they are only a cache: when full it starts again */

static size_t stack_size(const struct lane *lane)
{
	return (lane->limit + 1 - lane->bottom) * sizeof(struct frame);
}

bool lane_alloc_stack(struct lane *lane)
{
	struct frame *frames = pages_alloc(FIRST_FRAMES * sizeof(*frames));

	if (!frames)
		return false;
	*frames = (struct frame){ .function = &lane->outside, .sp = UINTPTR_MAX };
	lane->top = lane->bottom = frames;
	lane->limit = frames + FIRST_FRAMES - 1;
	return true;
}

bool lane_alloc_tables(struct lane *lane)
{
	struct edge *edges = pages_alloc(FIRST_EDGES * sizeof(*edges));

	if (!edges || !lane_alloc_stack(lane)) {
		pages_free(edges, FIRST_EDGES * sizeof(*edges));
		return false;
	}
	lane->edges = edges;
	lane->edge_mask = FIRST_EDGES - 1;
	lane->edge_count = 0;
	lane->busy = lane->signal_stack_size = lane->target_size = 0;
	lane->sees_switches = false;
	return true;
}

void lane_free_tables(struct lane *lane)
{
	pages_free(lane->bottom, stack_size(lane));
	pages_free(lane->edges, (lane->edge_mask + 1) * sizeof(struct edge));
	lane->bottom = NULL;
	lane->edges = NULL;
}

bool lane_grow_stack(struct lane *lane)
{
	size_t size = stack_size(lane), depth = lane->top - lane->bottom;
	struct frame *frames = mremap(lane->bottom, size, 2 * size, MREMAP_MAYMOVE);

	if (frames == MAP_FAILED)
		return false;
	lane->bottom = frames;
	lane->top = frames + depth;
	lane->limit = frames + 2 * size / sizeof(*frames) - 1;
	return true;
}

void lane_forget_edges(struct lane *lane)
{
	memset(lane->edges, 0, (lane->edge_mask + 1) * sizeof(struct edge));
	lane->edge_count = 0;
}

static void grow_edges(struct lane *lane)
{
	size_t count = lane->edge_mask + 1;
	struct edge *old = lane->edges;
	struct edge *grown = count < MAX_EDGES ? pages_alloc(2 * count * sizeof(*old)) : NULL;

	if (!grown) {
		lane_forget_edges(lane);
		return;
	}
	lane->edges = grown;
	lane->edge_mask = 2 * count - 1;
	for (struct edge *edge = old; edge < old + count; edge++) {
		struct event key = { .address = edge->address, .pc = edge->pc, .site = edge->site };

		if (edge->pc)
			*lane_probe(lane, &key, edge->caller) = *edge;
	}
	pages_free(old, count * sizeof(*old));
}

struct key {
	enum probe_record_kind kind;
	uint32_t first;	 /* image or caller */
	uint64_t second; /* address or callee */
};

static struct key key_of(uint32_t id)
{
	const struct probe_function *function = store_record(id);
	const struct probe_arc *arc = store_record(id);

	if (arc->record.kind == PROBE_ARC)
		return (struct key){ PROBE_ARC, arc->caller, arc->callee };
	return (struct key){ PROBE_FUNCTION, function->image, function->address };
}

static uint32_t *index_slot(const struct lane *lane, struct key key)
{
	size_t slot = ((uint64_t)key.first << 32 ^ key.second) * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	for (;; slot++) {
		uint32_t *id = &lane->index[slot & (lane->index_size - 1)];

		if (!*id)
			return id;

		struct key found = key_of(*id);

		if (found.kind == key.kind && found.first == key.first &&
		    found.second == key.second)
			return id;
	}
}

static bool grow_index(struct lane *lane)
{
	size_t old_size = lane->index_size, size = old_size ? 2 * old_size : FIRST_INDEX;
	uint32_t *old = lane->index, *grown = pages_alloc(size * sizeof(*grown));

	if (!grown)
		return false;
	lane->index = grown;
	lane->index_size = size;
	for (size_t i = 0; i < old_size; i++)
		if (old[i])
			*index_slot(lane, key_of(old[i])) = old[i];
	pages_free(old, old_size * sizeof(*old));
	return true;
}

static void *add_record(const struct lane *lane, struct key key)
{
	void *record = store_reserve(key.kind, PROBE_UNIT);
	struct probe_function *function = record;
	struct probe_arc *arc = record;

	if (!record)
		return NULL;
	if (key.kind == PROBE_ARC) {
		arc->caller = key.first;
		arc->callee = key.second;
	} else {
		function->thread = store_id(lane->record);
		function->image = key.first;
		function->address = key.second;
	}
	store_publish();
	return record;
}

static void *find_or_add(struct lane *lane, struct key key)
{
	if (2 * lane->index_count >= lane->index_size && !grow_index(lane))
		return NULL;

	uint32_t *id = index_slot(lane, key);

	if (!*id && !store_is_full()) {
		lock();
		*id = store_id(add_record(lane, key));
		unlock();
		lane->index_count += !!*id;
	}
	return store_record(*id);
}

bool lane_add_records(struct lane *lane, struct probe_thread *owner)
{
	lane->record = store_reserve(PROBE_THREAD, sizeof(*lane->record));
	if (!lane->record)
		return false;
	lane->record->tid = syscall(SYS_gettid);
	lane->record->owner = store_id(owner);
	lane->record->sharers = 1;
	store_publish();
	lane->overflow = add_record(lane, (struct key){ .kind = PROBE_FUNCTION });
	lane->overflow_arc =
		add_record(lane, (struct key){ PROBE_ARC, 0, store_id(lane->overflow) });
	return lane->overflow_arc;
}

static void find_records(struct lane *lane, struct edge *edge)
{
	uint32_t caller = edge->caller == &lane->outside ? 0 : store_id(edge->caller);
	struct key key = { .kind = PROBE_FUNCTION };

	if (images_locate(edge->address, &key.first, &key.second))
		edge->function = find_or_add(lane, key);
	if (edge->function)
		edge->arc = find_or_add(
			lane, (struct key){ PROBE_ARC, caller, store_id(edge->function) });
}

const struct edge *lane_add_edge(struct lane *lane, const struct event *event, bool is_inlined)
{
	if (2 * lane->edge_count > lane->edge_mask)
		grow_edges(lane);

	struct edge *edge = lane_probe(lane, event, lane->top->function);

	uintptr_t distance = lane->top->sp - MIN(lane->top->sp, event->sp);
	uintptr_t least = MIN(distance, edge->pc ? edge->least : UINT16_MAX);
	uintptr_t most = MAX(distance + FRAME_SLACK, edge->pc ? edge->least + edge->reach : 0);

	if (lane->top == lane->bottom) {
		least = 0;
		most = UINTPTR_MAX;
	}
	lane->edge_count += !edge->pc;
	*edge = (struct edge){
		.address = event->address,
		.pc = event->pc,
		.site = event->site,
		.caller = lane->top->function,
		.reach = most - least,
		.least = least,
		.is_inlined = is_inlined,
	};
	if (!lane->is_for_calibration)
		find_records(lane, edge);
	if (!edge->arc) {
		edge->function = lane->overflow;
		edge->arc = lane->overflow_arc;
	}
	return edge;
}

struct probe_function *lane_doubt_function(struct lane *lane, uint64_t address)
{
	struct key key = { PROBE_FUNCTION, .second = address };

	return find_or_add(lane, key) ?: lane->overflow;
}
