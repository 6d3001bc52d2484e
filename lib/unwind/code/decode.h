/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the decoders share: ways to describe an instruction. */
#pragma once

#include "lib/unwind/code/instruction.h"

/* The 32-bit register whose number is in the four bits from `low` up. */
static inline uint8_t arm_register(uint32_t word, unsigned int low)
{
	uint8_t number = bits(word, low + 3, low);

	return number == 15 ? REGISTER_PC : number;
}

static inline void set_clobber(struct instruction *insn, uint8_t reg)
{
	if (reg == REGISTER_PC)
		insn->control = CONTROL_INVALID;
	else if (reg != REGISTER_ZERO)
		insn->clobbers |= UINT32_C(1) << reg;
}

static inline void set_result(struct instruction *insn, enum operation operation, uint8_t dest)
{
	insn->operation = operation;
	insn->dest = dest;
	if (dest == REGISTER_PC)
		insn->control = CONTROL_INDIRECT;
}

static inline void set_add(struct instruction *insn, uint8_t dest, uint8_t base, uint32_t immediate)
{
	set_result(insn, OP_ADD, dest);
	insn->base = base;
	insn->immediate = immediate;
}

static inline void set_constant(struct instruction *insn, uint8_t dest, uint32_t value)
{
	set_add(insn, dest, REGISTER_ZERO, value);
}

static inline void set_add_register(struct instruction *insn, uint8_t dest, uint8_t base,
				    uint8_t index, uint8_t shift, bool subtracts)
{
	set_result(insn, OP_ADD_REGISTER, dest);
	insn->base = base;
	insn->index = index;
	insn->shift = shift;
	insn->subtracts = subtracts;
}

static inline void set_insert(struct instruction *insn, uint8_t dest, uint32_t half, uint8_t shift)
{
	set_result(insn, OP_INSERT, dest);
	insn->immediate = half;
	insn->shift = shift;
}

static inline void set_mask(struct instruction *insn, uint8_t dest, uint32_t mask)
{
	set_result(insn, OP_MASK, dest);
	insn->immediate = mask;
}

static inline void set_compare(struct instruction *insn, uint8_t reg, uint32_t immediate)
{
	insn->operation = OP_COMPARE;
	insn->base = reg;
	insn->immediate = immediate;
}

static inline void set_branch(struct instruction *insn, enum control control, int32_t from_address)
{
	insn->control = control;
	insn->target = insn->address + from_address;
}

static inline void set_transfer(struct instruction *insn, bool loads, uint8_t base, int32_t offset,
				uint8_t size)
{
	insn->operation = loads ? OP_LOAD : OP_STORE;
	insn->base = base;
	insn->immediate = offset;
	insn->size = size;
	insn->count = 0; /* as it is, but the compiler cannot know */
}

/* Changes a transfer at an offset into one that is indexed before or after, with writeback. */
static inline void set_indexing(struct instruction *insn, bool before, bool writes_back)
{
	if (writes_back)
		insn->writeback = insn->immediate;
	if (!before)
		insn->immediate = 0;
	if (insn->writeback && insn->base == REGISTER_PC)
		insn->control = CONTROL_INVALID;
}

static inline void add_transferred(struct instruction *insn, uint8_t reg)
{
	insn->registers[insn->count++] = reg;
	if (reg == REGISTER_PC && insn->operation == OP_LOAD && insn->control != CONTROL_INVALID)
		insn->control = CONTROL_INDIRECT;
}

/* These have the same fields in A32 and in Thumb-2. */
void decode_arm_multiple(struct instruction *insn, uint32_t word); /* ldm, stm */
void decode_arm_coprocessor(struct instruction *insn, uint32_t word);
void decode_arm_vector_transfer(struct instruction *insn, uint32_t word); /* vld1, vst4... */
