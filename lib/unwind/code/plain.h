/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Short cuts through state_execute() for the nine instructions in ten that have no effects and
 * leave the frame alone. Each returns false, having changed nothing, unless its instruction is one
 * of them.
 */
#pragma once

#include "lib/unwind/code/state.h"

/* Whether it can be overwritten without a look at the frame. */
static inline bool is_plain(const struct state *state, uint8_t reg)
{
	return likely(reg < REGISTER_PC && state->registers[reg].kind < VALUE_ORIGINAL);
}

static ALWAYS_INLINE bool is_slot(const struct state *state, int32_t offset)
{
#pragma GCC unroll 5
	for (unsigned int kept = 0; kept < KEPT_COUNT; kept++) {
		if (unlikely(state->slots[kept] == offset))
			return true;
	}
	return false;
}

static ALWAYS_INLINE bool plain_add(struct state *state, const struct instruction *insn)
{
	const struct value *base = &state->registers[insn->base];
	struct value *dest = &state->registers[insn->dest];
	int32_t immediate = insn->immediate;

	if (!is_plain(state, insn->dest))
		return false;
	if (insn->base == REGISTER_ZERO) {
		if (!immediate && insn->dest == state->lr)
			return false;
		value_set(dest, VALUE_CONSTANT, immediate);
	} else if (!is_plain(state, insn->base) || base->kind == VALUE_RETURNED) {
		return false;
	} else if (base->kind < VALUE_CONSTANT && immediate) {
		value_set(dest, VALUE_UNKNOWN, 0);
	} else {
		*dest = *base;
		dest->number += immediate;
	}
	return true;
}

static ALWAYS_INLINE bool plain_add_register(struct state *state, const struct instruction *insn)
{
	if (!is_plain(state, insn->dest) || insn->base >= REGISTER_PC ||
	    insn->index >= REGISTER_PC || state->registers[insn->base].kind == VALUE_CONSTANT ||
	    state->registers[insn->index].kind == VALUE_CONSTANT)
		return false;
	value_set(&state->registers[insn->dest], VALUE_UNKNOWN, 0);
	return true;
}

static ALWAYS_INLINE bool plain_insert(struct state *state, const struct instruction *insn)
{
	struct value *dest = &state->registers[insn->dest];

	if (!is_plain(state, insn->dest) || dest->kind != VALUE_CONSTANT)
		return false;
	dest->number = with_half(dest->number, insn);
	return true;
}

static ALWAYS_INLINE bool plain_bound(struct state *state, uint8_t reg, uint32_t last)
{
	if (!is_plain(state, reg))
		return false;
	value_set_index(&state->registers[reg], last);
	return true;
}

static ALWAYS_INLINE bool plain_load(struct state *state, const struct instruction *insn)
{
	const struct value *base = &state->registers[insn->base];

	if (insn->count != 1 || insn->writeback || insn->index != REGISTER_ZERO ||
	    insn->base >= REGISTER_PC || !is_plain(state, insn->registers[0]))
		return false;

	struct value *dest = &state->registers[insn->registers[0]];

	if (base->kind < VALUE_CONSTANT) {
		value_set(dest, VALUE_UNKNOWN, 0);
		return true;
	}

	int32_t offset = base->number + insn->immediate;
	uint8_t reg = base->reg;

	if (base->kind != VALUE_ORIGINAL || insn->size != state->arch->word_size ||
	    is_slot(state, offset) || offset == state->spill_at)
		return false;
	value_set(dest, VALUE_SLOT, offset);
	dest->reg = reg;
	return true;
}

static ALWAYS_INLINE bool plain_store(const struct state *state, const struct instruction *insn)
{
	if (is_plain(state, insn->base))
		return !insn->writeback || state->registers[insn->base].kind == VALUE_UNKNOWN;
	if (insn->writeback || insn->base >= A64_SP)
		return false;

	int32_t offset = state->registers[insn->base].number + insn->immediate;

	for (unsigned int i = 0; i < insn->count; i++, offset += insn->size) {
		if (!is_plain(state, insn->registers[i]) || is_slot(state, offset))
			return false;
	}
	return true;
}

static ALWAYS_INLINE bool plain_clobber(struct state *state, const struct instruction *insn)
{
	uint8_t reg = __builtin_ctz(insn->clobbers);

	if (insn->operation != OP_NONE || insn->clobbers != UINT32_C(1) << reg ||
	    !is_plain(state, reg))
		return false;
	value_set(&state->registers[reg], VALUE_UNKNOWN, 0);
	return true;
}

static ALWAYS_INLINE bool plain_execute(struct state *state, const struct instruction *insn)
{
	if (insn->clobbers)
		return plain_clobber(state, insn);
	switch (insn->operation) {
	case OP_NONE:
		return true;
	case OP_ADD:
		return plain_add(state, insn);
	case OP_ADD_REGISTER:
		return plain_add_register(state, insn);
	case OP_INSERT:
		return plain_insert(state, insn);
	case OP_MASK:
		return plain_bound(state, insn->dest, insn->immediate);
	case OP_COMPARE:
		return plain_bound(state, insn->base, insn->immediate);
	case OP_LOAD:
		return plain_load(state, insn);
	case OP_STORE:
		return plain_store(state, insn);
	default:
		return false;
	}
}
