// SPDX-License-Identifier: GPL-2.0-or-later
/* A32, and the encodings that Thumb-2 took over from it. */
#include "lib/unwind/code/decode.h"

enum data_opcode {
	DATA_AND = 0,
	DATA_SUB = 2,
	DATA_ADD = 4,
	DATA_TST = 8,
	DATA_CMP = 10,
	DATA_CMN = 11,
	DATA_MOV = 13,
	DATA_MVN = 15,
};

void decode_arm_multiple(struct instruction *insn, uint32_t word)
{
	bool before = bit(word, 24), up = bit(word, 23);
	int32_t span = 4 * __builtin_popcount(word & 0xffff);

	set_transfer(insn, bit(word, 20), arm_register(word, 16),
		     up ? 4 * before : 4 * !before - span, 4);
	if (bit(word, 21))
		insn->writeback = up ? span : -span;
	for (uint32_t list = word & 0xffff; list; list &= list - 1)
		add_transferred(insn, arm_register(__builtin_ctz(list), 0));
	if (!span || bit(word, 22) || insn->base == REGISTER_PC)
		insn->control = CONTROL_INVALID;
}

void decode_arm_coprocessor(struct instruction *insn, uint32_t word)
{
	bool loads = bit(word, 20);

	if (bit(word, 25)) {
		/* mrc, and vmov to a core register. With r15 it only sets the flags. */
		if (bit(word, 4) && loads && bits(word, 15, 12) != 15)
			set_clobber(insn, arm_register(word, 12));
	} else if (bits(word, 24, 21) == 2) {
		if (loads) {
			set_clobber(insn, arm_register(word, 12));
			set_clobber(insn, arm_register(word, 16));
		}
	} else {
		int32_t span = 4 * bits(word, 7, 0);

		set_transfer(insn, loads, arm_register(word, 16), bit(word, 23) ? span : -span,
			     bit(word, 8) ? 8 : 4);
		set_indexing(insn, bit(word, 24), bit(word, 21));
		if (!bit(word, 24) && !bit(word, 21)) /* vldm gives its length, not an offset */
			insn->size = MIN(span, 128);
	}
}

/* The bytes that a transfer of whole vector registers covers, or 0 for one of single lanes. */
static uint8_t vector_transfer_size(uint32_t word)
{
	static const uint8_t registers_by_type[16] = { 4, 4, 4, 4, 3, 3, 3, 1, 2, 2, 2 };

	return bit(word, 23) ? 0 : 8 * registers_by_type[bits(word, 11, 8)];
}

void decode_arm_vector_transfer(struct instruction *insn, uint32_t word)
{
	uint8_t step = bits(word, 3, 0), size = vector_transfer_size(word);

	set_transfer(insn, bit(word, 21), arm_register(word, 16), 0, size);
	if (step == 13 && size && insn->base != REGISTER_PC)
		insn->writeback = size;
	else if (step != 15)
		set_clobber(insn, insn->base);
}

static uint32_t rotated_immediate(uint32_t word)
{
	uint32_t value = bits(word, 7, 0), rotation = 2 * bits(word, 11, 8);

	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

static void decode_data_immediate(struct instruction *insn, uint32_t word)
{
	uint8_t dest = arm_register(word, 12), base = arm_register(word, 16);
	uint32_t opcode = bits(word, 24, 21), value = rotated_immediate(word);

	if (opcode == DATA_ADD || opcode == DATA_SUB)
		set_add(insn, dest, base, opcode == DATA_ADD ? value : -value);
	else if (opcode == DATA_MOV || opcode == DATA_MVN)
		set_constant(insn, dest, opcode == DATA_MOV ? value : ~value);
	else if (opcode == DATA_AND)
		set_mask(insn, dest, value);
	else if (opcode == DATA_CMP)
		set_compare(insn, base, value);
	else if (opcode < DATA_TST || opcode > DATA_CMN)
		set_clobber(insn, dest);
}

static void decode_data_register(struct instruction *insn, uint32_t word)
{
	uint8_t dest = arm_register(word, 12), index = arm_register(word, 0);
	uint32_t opcode = bits(word, 24, 21), shift = bits(word, 11, 7);
	bool shifts_left = !bits(word, 6, 4);

	if (opcode >= DATA_TST && opcode <= DATA_CMN)
		return;
	if (shifts_left && opcode == DATA_MOV && !shift)
		set_add(insn, dest, index, 0);
	else if (shifts_left && opcode == DATA_MOV)
		set_add_register(insn, dest, REGISTER_ZERO, index, shift, false);
	else if (shifts_left && (opcode == DATA_ADD || opcode == DATA_SUB))
		set_add_register(insn, dest, arm_register(word, 16), index, shift,
				 opcode == DATA_SUB);
	else
		set_clobber(insn, dest);
}

/* The addressing modes of single transfers. `index` is REGISTER_ZERO for an immediate offset. */
static void set_addressing(struct instruction *insn, uint32_t word, uint8_t index)
{
	bool before = bit(word, 24), writes_back = !before || bit(word, 21);

	if (!bit(word, 23))
		insn->immediate = -insn->immediate;
	set_indexing(insn, before, writes_back);
	if (before)
		insn->index = index;
	if (writes_back && index != REGISTER_ZERO)
		set_clobber(insn, insn->base);
}

static void decode_word_transfer(struct instruction *insn, uint32_t word)
{
	bool is_indexed = bit(word, 25);

	set_transfer(insn, bit(word, 20), arm_register(word, 16),
		     is_indexed ? 0 : bits(word, 11, 0), bit(word, 22) ? 1 : 4);
	set_addressing(insn, word, is_indexed ? arm_register(word, 0) : REGISTER_ZERO);
	add_transferred(insn, arm_register(word, 12));
}

/* Halfwords, signed bytes and doublewords. */
static void decode_extra_transfer(struct instruction *insn, uint32_t word)
{
	bool is_double = !bit(word, 20) && bit(word, 6), is_indexed = !bit(word, 22);
	uint32_t offset = is_indexed ? 0 : bits(word, 11, 8) << 4 | bits(word, 3, 0);

	set_transfer(insn, is_double ? !bit(word, 5) : bit(word, 20), arm_register(word, 16),
		     offset, is_double ? 4 : 1 + bit(word, 5));
	insn->is_signed = !is_double && bit(word, 6);
	set_addressing(insn, word, is_indexed ? arm_register(word, 0) : REGISTER_ZERO);
	add_transferred(insn, arm_register(word, 12));
	if (is_double)
		add_transferred(insn, arm_register(bits(word, 15, 12) + 1, 0));
}

static void decode_multiply_or_exclusive(struct instruction *insn, uint32_t word)
{
	if (!bit(word, 24)) {
		set_clobber(insn, arm_register(word, 16));
		if (bit(word, 23) || bits(word, 23, 21) == 2)
			set_clobber(insn, arm_register(word, 12));
	} else if (bits(word, 15, 12) != 15) { /* stl has no result */
		set_clobber(insn, arm_register(word, 12));
		if (bits(word, 23, 20) == 0xb) /* ldrexd */
			set_clobber(insn, arm_register(bits(word, 15, 12) + 1, 0));
	}
}

static void decode_miscellaneous(struct instruction *insn, uint32_t word)
{
	if ((word & 0x0ffffff0) == 0x012fff10) { /* bx */
		set_add(insn, REGISTER_PC, arm_register(word, 0), 0);
	} else if ((word & 0x0ffffff0) == 0x012fff30) {
		insn->control = CONTROL_CALL;
	} else if (bits(word, 7, 4) == 7) {
		insn->control = CONTROL_TRAP;
	} else if (bit(word, 7)) { /* multiplies of halfwords */
		set_clobber(insn, arm_register(word, 16));
		if (bits(word, 22, 21) == 2)
			set_clobber(insn, arm_register(word, 12));
	} else if (bits(word, 15, 12) != 15) {
		set_clobber(insn, arm_register(word, 12));
	}
}

static void decode_wide_move_or_hint(struct instruction *insn, uint32_t word)
{
	uint32_t half = bits(word, 19, 16) << 12 | bits(word, 11, 0);

	if (bit(word, 21))
		return;
	if (bit(word, 22))
		set_insert(insn, arm_register(word, 12), half, 16);
	else
		set_constant(insn, arm_register(word, 12), half);
}

static void decode_media(struct instruction *insn, uint32_t word)
{
	if ((word & 0x0ff000f0) == 0x07f000f0) {
		insn->control = CONTROL_TRAP;
	} else if (bits(word, 24, 23) == 2 || bits(word, 24, 20) == 0x18) {
		set_clobber(insn, arm_register(word, 16)); /* multiplies, divisions, usad8 */
		if (bits(word, 24, 20) == 0x14)
			set_clobber(insn, arm_register(word, 12));
	} else {
		set_clobber(insn, arm_register(word, 12));
	}
}

static void decode_unconditional(struct instruction *insn, uint32_t word)
{
	if (bits(word, 27, 25) == 5) {
		set_branch(insn, CONTROL_CALL, 8 + 4 * sign_extend(word, 24) + 2 * bit(word, 24));
		insn->changes_set = true;
	} else if ((word & 0x0f100000) == 0x04000000) {
		decode_arm_vector_transfer(insn, word);
	} else if (bits(word, 27, 25) == 4 || bits(word, 27, 24) == 15 || !bits(word, 27, 24)) {
		insn->control = CONTROL_INVALID;
	}
}

void decode_a32(struct instruction *insn, uint32_t word)
{
	/* Comparisons that would set no flags: their encodings hold other instructions. */
	bool is_special = (word & 0x01900000) == 0x01000000;

	insn->pc = insn->address + 8;
	/* V8 fills the space between its functions with 0xcc, as it does on x86. */
	if (word == 0xe1a00000 || word == 0xe320f000 || !word || word == 0xcccccccc) {
		insn->operation = OP_PADDING;
		return;
	}
	if (bits(word, 31, 28) == 15) {
		decode_unconditional(insn, word);
		return;
	}
	insn->condition = bits(word, 31, 28);
	switch (bits(word, 27, 25)) {
	case 0:
		if (bits(word, 7, 4) == 9)
			decode_multiply_or_exclusive(insn, word);
		else if (bit(word, 7) && bit(word, 4))
			decode_extra_transfer(insn, word);
		else if (is_special)
			decode_miscellaneous(insn, word);
		else
			decode_data_register(insn, word);
		break;
	case 1:
		if (is_special)
			decode_wide_move_or_hint(insn, word);
		else
			decode_data_immediate(insn, word);
		break;
	case 2:
	case 3:
		if (bit(word, 25) && bit(word, 4))
			decode_media(insn, word);
		else
			decode_word_transfer(insn, word);
		break;
	case 4:
		decode_arm_multiple(insn, word);
		break;
	case 5:
		set_branch(insn, bit(word, 24) ? CONTROL_CALL : CONTROL_JUMP,
			   8 + 4 * sign_extend(word, 24));
		break;
	default:
		if (bits(word, 27, 24) == 15)
			insn->operation = OP_SYSTEM_CALL;
		else
			decode_arm_coprocessor(insn, word);
	}
}
