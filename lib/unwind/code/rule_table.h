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
struct rule_table_row {
	uint32_t offset, rule;
};

/* A zeroed table is empty. */
struct rule_table {
	VEC(struct stretch) stretches; /* ascending, and apart */
	VEC(struct rule_table_row) rows;
	struct intern_table rules;
};

void rule_table_free(struct rule_table *table);
/* The last stretch that starts at or before `address`, or NULL. `next` is lowered to the next. */
const struct stretch *rule_table_before(const struct rule_table *table, uint64_t address,
					uint64_t *next);
/* The stretch that holds `address`, or NULL. */
const struct stretch *rule_table_find(const struct rule_table *table, uint64_t address);
/* These return false when memory runs out. */
bool rule_table_add_function(struct rule_table *table, const struct flow *flow, uint32_t end);
bool rule_table_add_unknown(struct rule_table *table, const struct code *code, uint32_t start,
			    uint32_t end, bool is_one_piece);
/* What is at `address`, which `stretch` holds. `rule` is set for code only. */
enum instruction_set rule_table_read(const struct rule_table *table, const struct stretch *stretch,
				     uint64_t address, struct frame_rule *rule);

static inline uint64_t stretch_end(const struct stretch *stretch)
{
	return stretch->start + stretch->size;
}
