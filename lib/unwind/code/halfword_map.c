// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/halfword_map.h"

#define FRAMES_MAX 4096 /* in one function */

void halfword_map_reset(struct halfword_map *map, uint32_t start, uint32_t limit)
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
	return (index + 2 < map->cells.count || vec_resize(&map->cells, index + 256)) &&
	       vec_reserve(&map->changes, map->changes.count + 2);
}

bool halfword_map_add_data(struct halfword_map *map, uint32_t *address, uint32_t end)
{
	for (; *address < end; *address += 2) {
		size_t index = (*address - map->start) / 2;

		if (!halfword_map_make_room(map, index))
			return false;
		if (!map->cells.items[index].word)
			halfword_map_change(map, index, (struct cell){ .kind = CELL_DATA });
		else if (map->cells.items[index].kind != CELL_DATA)
			break;
	}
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

uint32_t halfword_map_next_free(const struct halfword_map *map, uint32_t address)
{
	size_t index = (address - map->start) / 2;

	if (index >= map->cells.count)
		return address;

	const struct cell *cell = &map->cells.items[index];

	while (cell->word)
		cell++;
	return map->start + 2 * (cell - map->cells.items);
}

uint32_t halfword_map_skip_alike(const struct halfword_map *map, uint32_t address, uint32_t end,
				 struct cell like)
{
	size_t index = (address - map->start) / 2;

	if (index >= map->cells.count)
		return address;

	const struct cell *cell = &map->cells.items[index], rest = { .kind = CELL_REST };
	const struct cell guess = { .is_guess = true };

	for (;; cell++) {
		while (cell->word == (like.word & ~guess.word))
			cell++;
		if (cell->word != rest.word && cell->word != (like.word | guess.word))
			return MIN(map->start + 2 * (cell - map->cells.items), end);
	}
}

void halfword_map_commit(struct halfword_map *map)
{
	map->changes.count = 0;
	map->committed_extent = map->extent;
}

void halfword_map_undo(struct halfword_map *map)
{
	for (; map->changes.count; map->changes.count--) {
		struct cell_change change = *vec_last(&map->changes);

		for (uint32_t i = 0; i < change.count; i++)
			map->cells.items[change.index + i] = change.old;
	}
	map->extent = map->committed_extent;
}
