// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/jump_table.h"

/* How far behind its jump a table may start, to count as part of the code. */
#define INLINE_DISTANCE 12

static void set_limit(struct jump_table *table, unsigned int count)
{
	table->next = table->start;
	table->limit = table->start + (count ?: VALUE_COUNT_MAX) * table->size;
}

bool jump_table_of_jump(const struct instruction *insn, struct value target,
			struct jump_table *table)
{
	uint8_t size = target.entry & ~ENTRY_IS_SIGNED;

	if (target.kind == VALUE_INDEX && target.shift == 2) {
		*table = (struct jump_table){ .start = target.number & ~1,
					      .size = 4,
					      .holds_branches = true };
	} else if (target.kind == VALUE_ENTRY && target.table && size && size <= 4) {
		*table = (struct jump_table){ .start = target.table,
					      .base = target.number,
					      .size = size,
					      .shift = target.shift,
					      .is_signed = target.entry & ENTRY_IS_SIGNED };
	} else {
		return false;
	}
	set_limit(table, target.count);
	/* A table within the code ends where the first case starts; another needs its guard. */
	return target.count || table->start - insn->address <= INLINE_DISTANCE;
}

bool jump_table_of_call(const struct code *code, const struct instruction *insn,
			const struct state *state, struct jump_table *table)
{
	/* The routines are local and have no symbols: tell them by the words that they hold. */
	static const struct {
		uint32_t first, offset, load;
		uint8_t size;
		bool is_signed;
	} routines[] = {
		{ 0x4671b402, 8, 0x00495c09, 1, false },  { 0x4671b402, 8, 0x00495609, 1, true },
		{ 0x4671b403, 10, 0x00495a09, 2, false }, { 0x4671b403, 10, 0x00495e09, 2, true },
		{ 0x4671b403, 12, 0x18405808, 4, true },
	};
	uint32_t first = code_word(code, insn->target);
	struct value index = state->registers[0];

	if (first >> 1 != routines[0].first >> 1)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(routines); i++) {
		if (first != routines[i].first ||
		    code_word(code, insn->target + routines[i].offset) != routines[i].load)
			continue;

		uint8_t size = routines[i].size;
		uint32_t start = roundup(insn->address + insn->length, size);

		*table = (struct jump_table){ .start = start,
					      .base = start,
					      .size = size,
					      .shift = size < 4,
					      .is_signed = routines[i].is_signed };
		set_limit(table, index.kind == VALUE_INDEX && !index.number ? index.count : 0);
		return true;
	}
	return false;
}

static bool read_target(const struct code *code, const struct jump_table *table,
			enum instruction_set set, uint32_t *target)
{
	if (table->holds_branches) {
		struct instruction insn;

		code_decode(code, table->next, set, &insn);
		*target = table->next;
		return insn.control == CONTROL_JUMP && insn.condition == CONDITION_ALWAYS;
	}

	struct reader r = code_at(code, table->next);

	if (reader_left(&r) < table->size)
		r = elf_bytes_at(code->file, code_full_address(code, table->next));

	uint32_t entry = table->size == 1 ? read_u8(&r) :
			 table->size == 2 ? read_le16(&r) :
					    read_le32(&r);

	if (table->is_signed && table->size <= 2)
		entry = sign_extend(entry, table->size == 1 ? 8 : 16);
	*target = (table->base + (entry << table->shift)) & ~1;
	return !r.overrun && (*target < table->start || *target >= table->next + table->size);
}

bool jump_table_next(const struct code *code, struct jump_table *table, enum instruction_set set,
		     uint32_t low, uint32_t high, uint32_t *target)
{
	if (table->next + table->size > table->limit || !read_target(code, table, set, target) ||
	    *target < low || *target >= high || !is_aligned_for(*target, set))
		return false;
	if (!table->holds_branches && *target > table->next)
		table->limit = MIN(table->limit, *target);
	table->next += table->size;
	return true;
}
