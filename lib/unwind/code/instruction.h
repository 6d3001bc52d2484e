/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An instruction, reduced to what bears on a frame: where control goes, and what happens to core
 * registers. The decoders know no mnemonics: whatever is not address arithmetic or a transfer just
 * overwrites registers.
 */
#pragma once

#include "lib/arch/arch.h"

/* Registers go by their DWARF numbers, but for these two, which all instruction sets share. */
enum {
	ARM_SP = 13,
	ARM_LR = 14,
	A64_FP = 29,
	A64_LR = 30,
	A64_SP = 31,
	REGISTER_PC,
	REGISTER_ZERO,
	REGISTER_COUNT,
};

enum condition {
	CONDITION_EQ,
	CONDITION_NE,
	CONDITION_ALWAYS = 14,
};

enum operation {
	OP_NONE,
	OP_ADD,		 /* dest = base + immediate */
	OP_ADD_REGISTER, /* dest = base + (index << shift), or minus */
	OP_INSERT,	 /* bits `shift` to `shift` + 15 of dest = immediate */
	OP_MASK,	 /* dest = something & immediate */
	OP_COMPARE,	 /* base with immediate */
	OP_LOAD,	 /* `registers` from base + immediate + index; then base += writeback */
	OP_STORE,
	OP_TABLE_BRANCH, /* tbb, tbh */
	OP_SYSTEM_CALL,
	/* Those from here on end a run: see run.h. */
	OP_IF_THEN, /* immediate is the new IT state */
	OP_PADDING, /* does nothing, and is used to align what follows */
};

enum control {
	CONTROL_NEXT,
	CONTROL_JUMP,	  /* to `target` */
	CONTROL_INDIRECT, /* to what the operation puts in the pc */
	CONTROL_CALL,	  /* to `target`, which is 0 for a call through a register */
	CONTROL_TRAP,
	CONTROL_INVALID,
};

struct instruction {
	uint32_t address;
	uint32_t target;
	uint32_t pc;	   /* what the pc reads as */
	uint32_t clobbers; /* registers that get values of no interest, a bit for each */
	int32_t immediate, writeback;
	uint8_t operation, control, condition;
	uint8_t length;
	uint8_t dest, base, index, shift;
	uint8_t size;  /* of one transferred register, or of all if they are not core registers */
	uint8_t count; /* of `registers` */
	bool is_signed, subtracts;
	bool changes_set;    /* a call from A32 to Thumb, or back */
	bool is_short;	     /* a conditional branch of a form that is never used for tail calls */
	bool is_vector_save; /* AArch64: it stores one of the callee-saved d8 to d15 */
	uint8_t registers[16]; /* undefined past `count` */
};

/* Field by field: for 32-bit ARM, GCC would make a slow call of memset() out of an initialiser. */
static inline void blank_instruction(struct instruction *insn, uint32_t address)
{
	insn->address = address;
	insn->target = insn->clobbers = 0;
	insn->immediate = insn->writeback = 0;
	insn->length = 4;
	insn->base = insn->shift = insn->size = insn->count = 0;
	insn->operation = OP_NONE;
	insn->control = CONTROL_NEXT;
	insn->condition = CONDITION_ALWAYS;
	insn->dest = insn->index = REGISTER_ZERO;
	insn->is_signed = insn->subtracts = insn->changes_set = false;
	insn->is_short = insn->is_vector_save = false;
	insn->registers[0] = 0; /* which completes a word */
}

static inline void set_invalid(struct instruction *insn)
{
	insn->operation = OP_NONE;
	insn->control = CONTROL_INVALID;
}

/* These start from a blank instruction. */
void decode_a32(struct instruction *insn, uint32_t word);
void decode_thumb16(struct instruction *insn, uint32_t half);
void decode_thumb32(struct instruction *insn, uint32_t word); /* the first halfword on top */
void decode_a64(struct instruction *insn, uint32_t word);

static inline uint32_t bits(uint32_t word, unsigned int high, unsigned int low)
{
	return word >> low & ((UINT32_C(2) << (high - low)) - 1);
}

static inline bool bit(uint32_t word, unsigned int position)
{
	return word >> position & 1;
}

/* 0 for the pc and the zero register. */
static inline uint32_t register_bit(uint8_t reg)
{
	return reg < REGISTER_PC ? UINT32_C(1) << reg : 0;
}

static inline int32_t sign_extend(uint32_t value, unsigned int width)
{
	return (int32_t)(value << (32 - width)) >> (32 - width);
}

static inline bool is_straight(const struct instruction *insn)
{
	return likely(insn->control == CONTROL_NEXT && insn->condition == CONDITION_ALWAYS);
}

static inline bool ends_path(const struct instruction *insn)
{
	return insn->condition == CONDITION_ALWAYS && insn->control != CONTROL_NEXT &&
	       insn->control != CONTROL_CALL;
}
