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
	uint16_t frame; /* an id, or 0 if the frame depends on the flags */
	uint8_t kind;
	bool is_guess; /* a trial began here, at an address that nothing was seen to jump to */
};

struct cell_change {
	uint32_t index;
	struct cell old;
};

#define FRAME_BUCKETS 64

struct interned_frame {
	struct frame frame;
	uint16_t same_bucket; /* the id of an earlier one, or 0 */
};

struct halfword_map {
	uint64_t start, limit;
	uint64_t extent; /* the end of the last instruction */
	VEC(struct cell) cells;
	VEC(struct interned_frame) frames; /* by id, from 1 up */
	uint16_t buckets[FRAME_BUCKETS];
	VEC(struct cell_change) changes; /* since the last commit */
	uint64_t committed_extent;
};

/* Keeps the memory of the last use. */
void halfword_map_reset(struct halfword_map *map, uint64_t start, uint64_t limit);
void halfword_map_free(struct halfword_map *map);

static inline bool halfword_map_holds(const struct halfword_map *map, uint64_t address)
{
	return address >= map->start && address < map->limit;
}

/* Free outside the map. */
static inline struct cell halfword_map_get(const struct halfword_map *map, uint64_t address)
{
	uint64_t index = (address - map->start) / 2;

	return index < map->cells.count ? map->cells.items[index] : (struct cell){ 0 };
}

static inline const struct frame *halfword_map_frame(const struct halfword_map *map, uint16_t id)
{
	return &map->frames.items[id - 1].frame;
}

/* 0 when there is no room. */
uint16_t halfword_map_intern_frame(struct halfword_map *map, const struct frame *frame);
/* These fail outside the map, and when memory runs out. */
bool halfword_map_set(struct halfword_map *map, uint64_t address, struct cell cell);
bool halfword_map_add_instruction(struct halfword_map *map, const struct instruction *insn,
				  uint16_t frame);

void halfword_map_commit(struct halfword_map *map);
void halfword_map_undo(struct halfword_map *map);
