/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stretches of an image that have been analysed, each as a few rows of rules. */
#pragma once

#include "lib/base/intern.h"
#include "lib/unwind/code/analysis.h"
#include "lib/unwind/code/flow.h"

struct stretch {
	uint64_t start;
	uint32_t size;
	uint32_t first_row, row_count; /* without rows it is no function: nothing made sense */
	uint8_t set;		       /* enum instruction_set */
	bool is_one_piece;	       /* it holds no more than one function, or part of one */
};

/* From `offset` in its stretch up to the next row. */
struct atlas_row {
	uint32_t offset, rule;
};

/* A zeroed atlas is empty. */
struct atlas {
	VEC(struct stretch) stretches; /* ascending, and apart */
	VEC(struct atlas_row) rows;
	struct intern_table rules;
};

void atlas_free(struct atlas *atlas);
/* The last stretch that starts at or before `address`, or NULL. `next` is lowered to the next. */
const struct stretch *atlas_before(const struct atlas *atlas, uint64_t address, uint64_t *next);
/* These return false when memory runs out. */
bool atlas_add_function(struct atlas *atlas, const struct flow *flow, uint64_t end);
bool atlas_add_unknown(struct atlas *atlas, uint64_t start, uint64_t end, bool is_one_piece);
/* What is at `address`, which `stretch` holds. `rule` is set for code only. */
enum instruction_set atlas_read(const struct atlas *atlas, const struct stretch *stretch,
				uint64_t address, struct frame_rule *rule);

static inline uint64_t stretch_end(const struct stretch *stretch)
{
	return stretch->start + stretch->size;
}
