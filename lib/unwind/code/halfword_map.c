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

/* Makes room to change `count` cells from `index` on. */
static inline bool make_room(struct halfword_map *map, size_t index, size_t count)
{
	return (index + count <= map->cells.count || vec_resize(&map->cells, index + 64)) &&
	       vec_reserve(&map->changes, map->changes.count + count);
}

static inline void change_cell(struct halfword_map *map, size_t index, struct cell cell)
{
	map->changes.items[map->changes.count++] =
		(struct cell_change){ index, map->cells.items[index] };
	map->cells.items[index] = cell;
}

bool halfword_map_set(struct halfword_map *map, uint64_t address, struct cell cell)
{
	size_t index = (address - map->start) / 2;

	if (!halfword_map_holds(map, address) || !make_room(map, index, 1))
		return false;
	change_cell(map, index, cell);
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

bool halfword_map_add_instruction(struct halfword_map *map, const struct instruction *insn,
				  uint16_t frame)
{
	size_t index = (insn->address - map->start) / 2;
	uint64_t end = insn->address + insn->length;

	if (insn->address < map->start || end - 2 >= map->limit || !make_room(map, index, 2))
		return false;
	map->extent = MAX(map->extent, end);
	change_cell(map, index,
		    (struct cell){ frame, CELL_INSTRUCTION, map->cells.items[index].is_guess });
	if (insn->length == 4)
		change_cell(map, index + 1, (struct cell){ .kind = CELL_REST });
	return true;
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
