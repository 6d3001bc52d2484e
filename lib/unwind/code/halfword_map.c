// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/halfword_map.h"

#define FRAMES_MAX 4096 /* in one function */

void halfword_map_reset(struct halfword_map *map, uint64_t start, uint64_t limit)
{
	map->start = map->extent = start;
	map->limit = limit;
	map->cells.count = 0;
	map->frames.count = 0;
	memset(map->buckets, 0, sizeof(map->buckets));
	halfword_map_commit(map);
}

void halfword_map_free(struct halfword_map *map)
{
	vec_free(&map->cells);
	vec_free(&map->changes);
	vec_free(&map->frames);
}

bool halfword_map_grow(struct halfword_map *map, size_t index)
{
	return (index + 2 <= map->cells.count || vec_resize(&map->cells, index + 256)) &&
	       vec_reserve(&map->changes, map->changes.count + 2);
}

bool halfword_map_set(struct halfword_map *map, uint64_t address, struct cell cell)
{
	size_t index = (address - map->start) / 2;

	if (!halfword_map_holds(map, address) || !halfword_map_make_room(map, index))
		return false;
	halfword_map_change(map, index, cell);
	return true;
}

static unsigned int bucket_of(const struct frame *frame)
{
	uint32_t hash = frame->sp;

	for (unsigned int i = 0; i < FRAME_REGISTERS_MAX; i++)
		hash = hash * 31 + frame->pointers[i] + frame->holders[i];
	return hash * UINT32_C(0x9e3779b9) / (UINT32_MAX / FRAME_BUCKETS + 1);
}

/* A function has few frames, so an intern_table would cost more to set up than to use. */
uint16_t halfword_map_intern_frame(struct halfword_map *map, const struct frame *frame)
{
	uint16_t *bucket = &map->buckets[bucket_of(frame)];

	for (uint16_t id = *bucket; id; id = map->frames.items[id - 1].same_bucket) {
		if (frames_equal(frame, halfword_map_frame(map, id)))
			return id;
	}
	if (map->frames.count == FRAMES_MAX ||
	    !vec_push(&map->frames, (struct interned_frame){ *frame, *bucket }))
		return 0;
	*bucket = map->frames.count;
	return *bucket;
}

void halfword_map_commit(struct halfword_map *map)
{
	map->changes.count = 0;
	map->committed_extent = map->extent;
}

void halfword_map_undo(struct halfword_map *map)
{
	for (; map->changes.count; map->changes.count--)
		map->cells.items[vec_last(&map->changes)->index] = vec_last(&map->changes)->old;
	map->extent = map->committed_extent;
}
