/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables behind switch statements. */
#pragma once

#include "lib/unwind/code/state.h"

struct jump_table {
	uint32_t start;
	uint32_t next; /* the entry to read next; in the end, the end of the table */
	uint32_t limit;
	uint32_t base;
	uint8_t size, shift;
	bool is_signed;
	bool holds_branches; /* the entries are instructions, and so are the targets themselves */
};

/* The table that the jump `insn` to `target` goes through. False if it cannot be read safely. */
bool jump_table_of_jump(const struct instruction *insn, struct value target,
			struct jump_table *table);
/* The table after a call of one of GCC's __gnu_thumb1_case_* routines, if `insn` is that. */
bool jump_table_of_call(const struct code *code, const struct instruction *insn,
			const struct state *state, struct jump_table *table);
/* Yields the next target, if that lies from `low` to before `high`. */
bool jump_table_next(const struct code *code, struct jump_table *table, enum instruction_set set,
		     uint32_t low, uint32_t high, uint32_t *target);
