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

struct chart_frame {
	struct frame frame;
	uint16_t same_bucket; /* the id of an earlier one, or 0 */
};

struct chart {
	uint64_t start, limit;
	uint64_t extent; /* the end of the last instruction */
	VEC(struct cell) cells;
	VEC(struct chart_frame) frames; /* by id, from 1 up */
	uint16_t buckets[FRAME_BUCKETS];
	VEC(struct cell_change) changes; /* since the last commit */
	uint64_t committed_extent;
};

/* Keeps the memory of the last use. */
void chart_reset(struct chart *chart, uint64_t start, uint64_t limit);
void chart_free(struct chart *chart);

static inline bool chart_holds(const struct chart *chart, uint64_t address)
{
	return address >= chart->start && address < chart->limit;
}

/* Free outside the chart. */
static inline struct cell chart_get(const struct chart *chart, uint64_t address)
{
	uint64_t index = (address - chart->start) / 2;

	return index < chart->cells.count ? chart->cells.items[index] : (struct cell){ 0 };
}

static inline const struct frame *chart_frame(const struct chart *chart, uint16_t id)
{
	return &chart->frames.items[id - 1].frame;
}

/* 0 when there is no room. */
uint16_t chart_intern_frame(struct chart *chart, const struct frame *frame);
/* These fail outside the chart, and when memory runs out. */
bool chart_set(struct chart *chart, uint64_t address, struct cell cell);
bool chart_add_instruction(struct chart *chart, const struct instruction *insn, uint16_t frame);

void chart_commit(struct chart *chart);
void chart_undo(struct chart *chart);
