// SPDX-License-Identifier: GPL-2.0-or-later
/* The 16-bit Thumb instructions. */
#include "lib/unwind/code/decode.h"

static void decode_shift_or_add(struct instruction *insn, uint32_t half)
{
	uint8_t dest = bits(half, 2, 0), base = bits(half, 5, 3), third = bits(half, 8, 6);

	if (!half)
		insn->operation = OP_PADDING;
	else if (!bits(half, 12, 6))
		set_add(insn, dest, base, 0);
	else if (!bits(half, 12, 11))
		set_add_register(insn, dest, REGISTER_ZERO, base, bits(half, 10, 6), false);
	else if (bits(half, 12, 11) != 3)
		set_clobber(insn, dest);
	else if (bit(half, 10))
		set_add(insn, dest, base, bit(half, 9) ? -third : third);
	else
		set_add_register(insn, dest, base, third, 0, bit(half, 9));
}

static void decode_immediate(struct instruction *insn, uint32_t half)
{
	uint8_t reg = bits(half, 10, 8);
	uint32_t value = bits(half, 7, 0);

	if (bit(half, 12))
		set_add(insn, reg, reg, bit(half, 11) ? -value : value);
	else if (bit(half, 11))
		set_compare(insn, reg, value);
	else
		set_constant(insn, reg, value);
}

static void decode_arithmetic(struct instruction *insn, uint32_t half)
{
	enum {
		TST = 8,
		NEG,
		CMP,
		CMN
	};
	uint32_t opcode = bits(half, 9, 6);

	if (opcode == NEG)
		set_add_register(insn, bits(half, 2, 0), REGISTER_ZERO, bits(half, 5, 3), 0, true);
	else if (opcode != TST && opcode != CMP && opcode != CMN)
		set_clobber(insn, bits(half, 2, 0));
}

static void decode_high_registers(struct instruction *insn, uint32_t half)
{
	uint8_t dest = arm_register(bit(half, 7) << 3 | bits(half, 2, 0), 0);
	uint8_t source = arm_register(half, 3);

	switch (bits(half, 9, 8)) {
	case 0:
		set_add_register(insn, dest, dest, source, 0, false);
		break;
	case 2:
		if (half == 0x46c0) /* mov r8, r8 */
			insn->operation = OP_PADDING;
		else
			set_add(insn, dest, source, 0);
		break;
	case 3:
		if (bits(half, 2, 0))
			insn->control = CONTROL_INVALID;
		else if (bit(half, 7))
			insn->control = CONTROL_CALL;
		else
			set_add(insn, REGISTER_PC, source, 0);
		insn->changes_set = source == REGISTER_PC;
		break;
	}
}

static void decode_indexed_transfer(struct instruction *insn, uint32_t half)
{
	static const uint8_t sizes[8] = { 4, 2, 1, 1, 4, 2, 1, 2 };
	uint32_t opcode = bits(half, 11, 9);

	set_transfer(insn, opcode >= 3, bits(half, 5, 3), 0, sizes[opcode]);
	insn->index = bits(half, 8, 6);
	insn->is_signed = opcode == 3 || opcode == 7;
	add_transferred(insn, bits(half, 2, 0));
}

static void decode_offset_transfer(struct instruction *insn, uint32_t half, uint8_t size)
{
	set_transfer(insn, bit(half, 11), bits(half, 5, 3), size * bits(half, 10, 6), size);
	add_transferred(insn, bits(half, 2, 0));
}

static void decode_word_at(struct instruction *insn, uint32_t half, uint8_t base)
{
	set_transfer(insn, bit(half, 11), base, 4 * bits(half, 7, 0), 4);
	add_transferred(insn, bits(half, 10, 8));
}

static void decode_miscellaneous(struct instruction *insn, uint32_t half)
{
	/* The A32 forms of push and pop, without their lists. */
	const uint32_t push = 0x092d0000, pop = 0x08bd0000;
	uint32_t low = bits(half, 7, 0);

	if (!bits(half, 11, 8)) {
		set_add(insn, ARM_SP, ARM_SP, bit(half, 7) ? -4 * (low & 0x7f) : 4 * low);
	} else if ((half & 0x0500) == 0x0100) { /* cbz, cbnz */
		set_branch(insn, CONTROL_JUMP, 4 + 64 * bit(half, 9) + 2 * bits(half, 7, 3));
		insn->condition = bit(half, 11) ? CONDITION_NE : CONDITION_EQ;
		insn->is_short = true;
	} else if (bits(half, 11, 9) == 2) {
		decode_arm_multiple(insn, push | bit(half, 8) << 14 | low);
	} else if (bits(half, 11, 9) == 6) {
		decode_arm_multiple(insn, pop | bit(half, 8) << 15 | low);
	} else if (bits(half, 10, 8) == 2) { /* extend, reverse */
		set_clobber(insn, bits(half, 2, 0));
	} else if (bits(half, 11, 8) == 14) {
		insn->control = CONTROL_TRAP;
	} else if (bits(half, 11, 8) != 15 || (low & 0xf && low >= 0xf0)) {
		insn->control = CONTROL_INVALID;
	} else if (low & 0xf) {
		insn->operation = OP_IF_THEN;
		insn->immediate = low;
	} else if (!low) {
		insn->operation = OP_PADDING;
	}
}

static void decode_multiple(struct instruction *insn, uint32_t half)
{
	uint32_t base = bits(half, 10, 8), loads = bit(half, 11);
	uint32_t writes_back = !loads || !bit(half, base);

	decode_arm_multiple(insn, 1 << 23 | (writes_back ? 1 << 21 : 0) | (loads ? 1 << 20 : 0) |
					  base << 16 | bits(half, 7, 0));
}

static void decode_conditional_branch(struct instruction *insn, uint32_t half)
{
	if (bits(half, 11, 8) == 15) {
		insn->operation = OP_SYSTEM_CALL;
	} else if (bits(half, 11, 8) == 14) {
		insn->control = CONTROL_TRAP;
	} else {
		set_branch(insn, CONTROL_JUMP, 4 + 2 * sign_extend(half, 8));
		insn->condition = bits(half, 11, 8);
		insn->is_short = true;
	}
}

void decode_thumb16(struct instruction *insn, uint32_t half)
{
	insn->length = 2;
	insn->pc = insn->address + 4;
	switch (half >> 12) {
	case 0x0:
	case 0x1:
		decode_shift_or_add(insn, half);
		break;
	case 0x2:
	case 0x3:
		decode_immediate(insn, half);
		break;
	case 0x4:
		if (bit(half, 11)) {
			insn->pc &= ~3;
			decode_word_at(insn, half, REGISTER_PC);
		} else if (bit(half, 10)) {
			decode_high_registers(insn, half);
		} else {
			decode_arithmetic(insn, half);
		}
		break;
	case 0x5:
		decode_indexed_transfer(insn, half);
		break;
	case 0x6:
		decode_offset_transfer(insn, half, 4);
		break;
	case 0x7:
		decode_offset_transfer(insn, half, 1);
		break;
	case 0x8:
		decode_offset_transfer(insn, half, 2);
		break;
	case 0x9:
		decode_word_at(insn, half, ARM_SP);
		break;
	case 0xa:
		insn->pc &= ~3;
		set_add(insn, bits(half, 10, 8), bit(half, 11) ? ARM_SP : REGISTER_PC,
			4 * bits(half, 7, 0));
		break;
	case 0xb:
		decode_miscellaneous(insn, half);
		break;
	case 0xc:
		decode_multiple(insn, half);
		break;
	case 0xd:
		decode_conditional_branch(insn, half);
		break;
	default:
		set_branch(insn, CONTROL_JUMP, 4 + 2 * sign_extend(half, 11));
	}
}
