// SPDX-License-Identifier: GPL-2.0-or-later
/* The 32-bit Thumb instructions. Bit numbers count from the low end of the second halfword. */
#include "lib/unwind/code/decode.h"

enum data_opcode {
	DATA_AND = 0,
	DATA_ORR = 2,
	DATA_ORN = 3,
	DATA_ADD = 8,
	DATA_SUB = 13,
};

static uint32_t plain_immediate(uint32_t word)
{
	return bit(word, 26) << 11 | bits(word, 14, 12) << 8 | bits(word, 7, 0);
}

static uint32_t modified_immediate(uint32_t word)
{
	static const uint32_t patterns[4] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	uint32_t code = plain_immediate(word);

	if (code < 0x400)
		return (code & 0xff) * patterns[code >> 8];
	return (0x80 | (code & 0x7f)) << (32 - (code >> 7));
}

static void decode_modified_immediate(struct instruction *insn, uint32_t word)
{
	uint8_t dest = arm_register(word, 8), base = arm_register(word, 16);
	uint32_t opcode = bits(word, 24, 21), value = modified_immediate(word);

	if (dest == REGISTER_PC) { /* only sets the flags */
		if (opcode == DATA_SUB)
			set_compare(insn, base, value);
	} else if (opcode == DATA_ADD || opcode == DATA_SUB) {
		set_add(insn, dest, base, opcode == DATA_ADD ? value : -value);
	} else if (base == REGISTER_PC && (opcode == DATA_ORR || opcode == DATA_ORN)) {
		set_constant(insn, dest, opcode == DATA_ORR ? value : ~value);
	} else if (opcode == DATA_AND) {
		set_mask(insn, dest, value);
	} else {
		set_clobber(insn, dest);
	}
}

static void decode_plain_immediate(struct instruction *insn, uint32_t word)
{
	enum {
		ADDW = 0,
		MOVW = 4,
		SUBW = 10,
		MOVT = 12
	};
	uint8_t dest = arm_register(word, 8);
	uint32_t opcode = bits(word, 24, 20), value = plain_immediate(word);

	insn->pc &= ~3;
	if (dest == REGISTER_PC)
		insn->control = CONTROL_INVALID;
	else if (opcode == ADDW || opcode == SUBW)
		set_add(insn, dest, arm_register(word, 16), opcode == ADDW ? value : -value);
	else if (opcode == MOVW)
		set_constant(insn, dest, bits(word, 19, 16) << 12 | value);
	else if (opcode == MOVT)
		set_insert(insn, dest, bits(word, 19, 16) << 12 | value, 16);
	else
		set_clobber(insn, dest);
}

static void decode_shifted_register(struct instruction *insn, uint32_t word)
{
	uint8_t dest = arm_register(word, 8), base = arm_register(word, 16);
	uint8_t index = arm_register(word, 0), shift = bits(word, 14, 12) << 2 | bits(word, 7, 6);
	uint32_t opcode = bits(word, 24, 21);
	bool shifts_left = !bits(word, 5, 4), moves = opcode == DATA_ORR && base == REGISTER_PC;

	if (dest == REGISTER_PC)
		return;
	if (shifts_left && moves && !shift)
		set_add(insn, dest, index, 0);
	else if (shifts_left && moves)
		set_add_register(insn, dest, REGISTER_ZERO, index, shift, false);
	else if (shifts_left && (opcode == DATA_ADD || opcode == DATA_SUB))
		set_add_register(insn, dest, base, index, shift, opcode == DATA_SUB);
	else
		set_clobber(insn, dest);
}

static void decode_branch_or_system(struct instruction *insn, uint32_t word)
{
	uint32_t sign = bit(word, 26), j1 = bit(word, 13), j2 = bit(word, 11);

	if (bit(word, 14) || bit(word, 12)) {
		uint32_t far = sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 |
			       bits(word, 25, 16) << 11 | bits(word, 10, 0);

		set_branch(insn, bit(word, 14) ? CONTROL_CALL : CONTROL_JUMP,
			   4 + 2 * sign_extend(far, 24));
		insn->changes_set = !bit(word, 12);
		if (insn->changes_set)
			insn->target &= ~UINT32_C(3);
		if (insn->changes_set && bit(word, 0))
			insn->control = CONTROL_INVALID;
	} else if (bits(word, 25, 23) != 7) {
		uint32_t near = sign << 19 | j2 << 18 | j1 << 17 | bits(word, 21, 16) << 11 |
				bits(word, 10, 0);

		set_branch(insn, CONTROL_JUMP, 4 + 2 * sign_extend(near, 20));
		insn->condition = bits(word, 25, 22);
	} else if (sign) {
		insn->control = CONTROL_TRAP;
	} else if (bits(word, 22, 21) == 3) { /* mrs */
		set_clobber(insn, arm_register(word, 8));
	} else if (word == 0xf3af8000) {
		insn->operation = OP_PADDING;
	}
}

static void decode_dual_or_exclusive(struct instruction *insn, uint32_t word)
{
	bool loads = bit(word, 20);

	if (bit(word, 24) || bit(word, 21)) {
		int32_t offset = 4 * bits(word, 7, 0);

		insn->pc &= ~3;
		set_transfer(insn, loads, arm_register(word, 16), bit(word, 23) ? offset : -offset,
			     4);
		set_indexing(insn, bit(word, 24), bit(word, 21));
		add_transferred(insn, arm_register(word, 12));
		add_transferred(insn, arm_register(word, 8));
	} else if ((word & 0x0090ffe0) == 0x0090f000) {
		set_result(insn, OP_TABLE_BRANCH, REGISTER_PC);
		insn->base = arm_register(word, 16);
		insn->index = arm_register(word, 0);
		insn->size = 1 + bit(word, 4);
	} else if (loads) {
		set_clobber(insn, arm_register(word, 12));
		if (bits(word, 11, 8) != 15)
			set_clobber(insn, arm_register(word, 8));
	} else if (!bit(word, 23)) {
		set_clobber(insn, arm_register(word, 8));
	} else if (bits(word, 3, 0) != 15) {
		set_clobber(insn, arm_register(word, 0));
	}
}

static void decode_single_transfer(struct instruction *insn, uint32_t word)
{
	uint8_t reg = arm_register(word, 12), size = 1 << bits(word, 22, 21);

	if (reg == REGISTER_PC && size < 4) /* a preload */
		return;
	set_transfer(insn, bit(word, 20), arm_register(word, 16), bits(word, 11, 0), size);
	insn->is_signed = bit(word, 24);
	add_transferred(insn, reg);
	if (insn->base == REGISTER_PC) {
		insn->pc &= ~3;
		if (!bit(word, 23))
			insn->immediate = -insn->immediate;
	} else if (!bit(word, 23) && bit(word, 11)) {
		insn->immediate = bit(word, 9) ? bits(word, 7, 0) : -bits(word, 7, 0);
		set_indexing(insn, bit(word, 10), bit(word, 8));
	} else if (!bit(word, 23)) {
		insn->immediate = 0;
		insn->index = arm_register(word, 0);
		if (bits(word, 10, 6))
			insn->control = CONTROL_INVALID;
	}
	if (size == 8)
		insn->control = CONTROL_INVALID;
}

/* Shifts by a register, extensions, multiplications and divisions. */
static void decode_register_data(struct instruction *insn, uint32_t word)
{
	set_clobber(insn, arm_register(word, 8));
	if (bits(word, 24, 23) == 3 && bits(word, 15, 12) != 15)
		set_clobber(insn, arm_register(word, 12));
	else if (!bit(word, 24) && bits(word, 15, 12) != 15)
		insn->control = CONTROL_INVALID;
}

void decode_thumb32(struct instruction *insn, uint32_t word)
{
	insn->pc = insn->address + 4;
	switch (bits(word, 28, 25)) {
	case 0x4:
		if (bit(word, 22))
			decode_dual_or_exclusive(insn, word);
		else if (bit(word, 24) != bit(word, 23))
			decode_arm_multiple(insn, word);
		else
			insn->control = CONTROL_INVALID;
		break;
	case 0x5:
		decode_shifted_register(insn, word);
		break;
	case 0x8 ... 0xb:
		if (bit(word, 15))
			decode_branch_or_system(insn, word);
		else if (bit(word, 25))
			decode_plain_immediate(insn, word);
		else
			decode_modified_immediate(insn, word);
		break;
	case 0xc:
		if (bit(word, 24) && !bit(word, 20))
			decode_arm_vector_transfer(insn, word);
		else
			decode_single_transfer(insn, word);
		break;
	case 0xd:
		decode_register_data(insn, word);
		break;
	default:
		insn->pc &= ~3;
		if (!bit(word, 28) && bits(word, 25, 24) != 3) /* else vector arithmetic */
			decode_arm_coprocessor(insn, word);
	}
}
