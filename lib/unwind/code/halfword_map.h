/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of each halfword of one function while it is traced, with a way to undo. */
#pragma once

#include "lib/base/vec.h"
#include "lib/unwind/code/frame.h"

enum cell_kind {
	CELL_FREE,
	CELL_INSTRUCTION, /* its first halfword */
	CELL_REST,
	CELL_DATA,
};

struct cell {
	union {
		struct {
			uint16_t frame; /* an id, or 0 if the frame depends on the flags */
			uint8_t kind;
			bool is_guess; /* a trial began here, at an address that nothing was seen to
					  jump to */
		};
		uint32_t word; /* 0 if it is free */
	};
};

struct cell_change {
	uint32_t index, count;
	struct cell old;
};

#define FRAME_BUCKETS 64

struct interned_frame {
	struct frame frame;
	uint16_t same_bucket; /* the id of an earlier one, or 0 */
};

struct halfword_map {
	uint32_t start, limit;
	uint32_t extent;		   /* the end of the last instruction */
	VEC(struct cell) cells;		   /* the last one is always free */
	VEC(struct interned_frame) frames; /* by id, from 1 up */
	uint16_t buckets[FRAME_BUCKETS];
	VEC(struct cell_change) changes; /* since the last commit */
	uint32_t committed_extent;
};

/* Keeps the memory of the last use. */
void halfword_map_reset(struct halfword_map *map, uint32_t start, uint32_t limit);
void halfword_map_free(struct halfword_map *map);

static inline bool halfword_map_holds(const struct halfword_map *map, uint32_t address)
{
	return address >= map->start && address < map->limit;
}

/* Free outside the map. */
static inline struct cell halfword_map_get(const struct halfword_map *map, uint32_t address)
{
	uint32_t index = (address - map->start) / 2;

	return index < map->cells.count ? map->cells.items[index] : (struct cell){ 0 };
}

static inline const struct frame *halfword_map_frame(const struct halfword_map *map, uint16_t id)
{
	return &map->frames.items[id - 1].frame;
}

/* 0 when there is no room. */
uint16_t halfword_map_intern_frame(struct halfword_map *map, const struct frame *frame);
bool halfword_map_grow(struct halfword_map *map, size_t index);

/* To change the cell at `index` and the next. */
static inline bool halfword_map_make_room(struct halfword_map *map, size_t index)
{
	return likely(index + 2 < map->cells.count &&
		      map->changes.count + 2 <= map->changes.capacity) ||
	       halfword_map_grow(map, index);
}

static inline void halfword_map_change(struct halfword_map *map, size_t index, struct cell cell)
{
	map->changes.items[map->changes.count++] =
		(struct cell_change){ index, 1, map->cells.items[index] };
	map->cells.items[index] = cell;
}

/* Moves `address` up to `end`, or to an instruction that is in the way. False if memory runs out.
 */
bool halfword_map_add_data(struct halfword_map *map, uint32_t *address, uint32_t end);

/* For an instruction that was added since the last commit. False if there is none. */
static inline bool halfword_map_mark_guess(struct halfword_map *map, uint32_t address)
{
	if (!halfword_map_get(map, address).word)
		return false;
	map->cells.items[(address - map->start) / 2].is_guess = true;
	return true;
}

/* It must not start before the map. This fails behind it, and when memory runs out. */
static inline bool halfword_map_add_instruction(struct halfword_map *map,
						const struct instruction *insn, uint16_t frame)
{
	size_t index = (size_t)(insn->address - map->start) / 2;
	uint32_t end = insn->address + insn->length;

	if (end - 2 >= map->limit || !halfword_map_make_room(map, index))
		return false;
	if (end > map->extent)
		map->extent = end;

	struct cell cell = map->cells.items[index];

	cell.frame = frame;
	cell.kind = CELL_INSTRUCTION;
	halfword_map_change(map, index, cell);
	if (insn->length == 4)
		halfword_map_change(map, index + 1, (struct cell){ .kind = CELL_REST });
	return true;
}

/*
 * Records that the caller, who made room at `first`, has filled the free cells from there to before
 * `end` with instructions. Returns the address of `end`.
 */
static inline uint32_t halfword_map_note_run(struct halfword_map *map, const struct cell *first,
					     const struct cell *end)
{
	uint32_t address = map->start + 2 * (end - map->cells.items);

	if (end != first) {
		map->changes.items[map->changes.count++] =
			(struct cell_change){ .index = first - map->cells.items,
					      .count = end - first };
		map->extent = MAX(map->extent, address);
	}
	return address;
}

/* The first free halfword from `address` on. */
uint32_t halfword_map_next_free(const struct halfword_map *map, uint32_t address);
/* Steps over what has the kind and the frame of `like`, which is not free, but not past `end`. */
uint32_t halfword_map_skip_alike(const struct halfword_map *map, uint32_t address, uint32_t end,
				 struct cell like);
void halfword_map_commit(struct halfword_map *map);
void halfword_map_undo(struct halfword_map *map);
