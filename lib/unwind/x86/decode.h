/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits an x86-64 instruction into its fields: enough to step over it and to see sp change. */
#pragma once

#include "lib/base/reader.h"

/* In the numbering of instructions, which is not DWARF's. */
enum {
	X86_RSP = 4,
	X86_RBP = 5,
	X86_RIP = 16,
	X86_NO_REGISTER
};

#define X86_ESCAPED 0x100 /* added to an opcode that follows 0x0f */
#define X86_VECTOR 0x200  /* the opcode of all that have a longer escape */

struct x86_instruction {
	uint8_t size, immediate_size; /* the immediate comes last, after any displacement */
	uint16_t opcode;
	bool is_wide;
	uint8_t reg, digit; /* the register operand, and the same field as part of the opcode */
	uint8_t operand;    /* the other operand, if it is a register */
	uint8_t base;	    /* of a memory operand that has no index */
	int32_t displacement;
	int64_t immediate;
};

bool x86_decode(struct reader r, struct x86_instruction *instruction);
