// SPDX-License-Identifier: GPL-2.0-or-later
/* A64. Values are followed in their low 32 bits, which is enough for offsets within an image. */
#include "lib/unwind/code/decode.h"

/* Register 31 is sp in some fields and zero in others. */
static uint8_t register_or_sp(uint32_t word, unsigned int low)
{
	return bits(word, low + 4, low);
}

static uint8_t register_or_zero(uint32_t word, unsigned int low)
{
	uint8_t number = register_or_sp(word, low);

	return number == A64_SP ? REGISTER_ZERO : number;
}

static void decode_address(struct instruction *insn, uint32_t word)
{
	uint32_t offset = sign_extend(bits(word, 23, 5) << 2 | bits(word, 30, 29), 21);

	set_constant(insn, register_or_zero(word, 0),
		     bit(word, 31) ? (insn->pc & ~0xfff) + (offset << 12) : insn->pc + offset);
}

static void decode_add_immediate(struct instruction *insn, uint32_t word)
{
	uint32_t value = bits(word, 21, 10) << (12 * bit(word, 22));
	uint8_t dest = bit(word, 29) ? register_or_zero(word, 0) : register_or_sp(word, 0);

	if (dest != REGISTER_ZERO)
		set_add(insn, dest, register_or_sp(word, 5), bit(word, 30) ? -value : value);
	else if (bit(word, 30))
		set_compare(insn, register_or_sp(word, 5), value);
}

static void decode_logical_immediate(struct instruction *insn, uint32_t word)
{
	uint32_t opcode = bits(word, 30, 29), ones = bits(word, 15, 10) + 1;
	uint32_t width = bit(word, 31) ? 64 : 32, shift = (width - bits(word, 21, 16)) % width;
	uint8_t dest = opcode == 3 ? register_or_zero(word, 0) : register_or_sp(word, 0);
	bool is_one_run = bit(word, 22) == bit(word, 31) && ones + shift < 32;
	uint32_t value = is_one_run ? ((UINT32_C(1) << ones) - 1) << shift : 0;

	if (is_one_run && opcode == 0)
		set_mask(insn, dest, value);
	else if (is_one_run && opcode == 1 && bits(word, 9, 5) == 31)
		set_constant(insn, dest, value);
	else
		set_clobber(insn, dest);
}

static void decode_wide_move(struct instruction *insn, uint32_t word)
{
	uint8_t dest = register_or_zero(word, 0), shift = 16 * bits(word, 22, 21);
	uint32_t half = bits(word, 20, 5);

	if (shift > 16)
		set_clobber(insn, dest);
	else if (bits(word, 30, 29) == 3)
		set_insert(insn, dest, half, shift);
	else
		set_constant(insn, dest, bit(word, 30) ? half << shift : ~(half << shift));
}

static void decode_data_immediate(struct instruction *insn, uint32_t word)
{
	switch (bits(word, 25, 23)) {
	case 0:
	case 1:
		decode_address(insn, word);
		break;
	case 2:
		decode_add_immediate(insn, word);
		break;
	case 4:
		decode_logical_immediate(insn, word);
		break;
	case 5:
		decode_wide_move(insn, word);
		break;
	default:
		set_clobber(insn, register_or_zero(word, 0));
	}
}

static void decode_data_register(struct instruction *insn, uint32_t word)
{
	uint8_t dest = register_or_zero(word, 0), index = register_or_zero(word, 16);

	if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* mov */
		set_add(insn, dest, index, 0);
	} else if ((word & 0x1fe08000) == 0x0b000000) {
		set_add_register(insn, dest, register_or_zero(word, 5), index, bits(word, 14, 10),
				 bit(word, 30));
	} else if ((word & 0x1fe00000) == 0x0b200000) { /* with an extended register */
		set_add_register(insn, bit(word, 29) ? dest : register_or_sp(word, 0),
				 register_or_sp(word, 5), index, bits(word, 12, 10), bit(word, 30));
		insn->is_signed = bit(word, 15);
	} else if ((word & 0x1fe00000) != 0x1a400000 && /* ccmp has flags in that field */
		   (word & 0xffff0000) != 0xdac10000) { /* signing a pointer does not move it */
		set_clobber(insn, dest);
	}
}

static void decode_register_branch(struct instruction *insn, uint32_t word)
{
	bool returns_authenticated = (word & 0xfffffbff) == 0xd65f0bff;

	if (bits(word, 23, 21) == 1)
		insn->control = CONTROL_CALL;
	else if (bits(word, 23, 21) > 2)
		insn->control = CONTROL_TRAP;
	else
		set_add(insn, REGISTER_PC,
			returns_authenticated ? A64_LR : register_or_zero(word, 5), 0);
}

static void decode_branch_or_system(struct instruction *insn, uint32_t word)
{
	if (bits(word, 30, 29) == 0) {
		set_branch(insn, bit(word, 31) ? CONTROL_CALL : CONTROL_JUMP,
			   4 * sign_extend(word, 26));
	} else if (bits(word, 30, 29) == 1) { /* cbz, tbz */
		set_branch(insn, CONTROL_JUMP, 4 * sign_extend(word >> 5, bit(word, 25) ? 14 : 19));
		insn->condition = bit(word, 24) ? CONDITION_NE : CONDITION_EQ;
		insn->is_short = true;
	} else if (word >> 24 == 0x54) {
		set_branch(insn, CONTROL_JUMP, 4 * sign_extend(word >> 5, 19));
		insn->condition = MIN(bits(word, 3, 0), CONDITION_ALWAYS);
		insn->is_short = true;
	} else if ((word & 0xffe0001f) == 0xd4000001) {
		insn->operation = OP_SYSTEM_CALL;
	} else if (word >> 24 == 0xd4) {
		insn->control = CONTROL_TRAP;
	} else if (word >> 24 == 0xd5) {
		if (bit(word, 21)) /* mrs */
			set_clobber(insn, register_or_zero(word, 0));
	} else if (word >> 25 == 0x6b) {
		decode_register_branch(insn, word);
	} else {
		insn->control = CONTROL_INVALID;
	}
}

static void decode_pair(struct instruction *insn, uint32_t word)
{
	bool is_vector = bit(word, 26);
	uint8_t size = is_vector ? 4 << bits(word, 31, 30) : 4 << bit(word, 31);

	set_transfer(insn, bit(word, 22), register_or_sp(word, 5),
		     size * sign_extend(word >> 15, 7), is_vector ? 2 * size : size);
	set_indexing(insn, bits(word, 24, 23) != 1, bit(word, 23));
	if (!is_vector) {
		add_transferred(insn, register_or_zero(word, 0));
		add_transferred(insn, register_or_zero(word, 10));
	}
}

static void decode_single_transfer(struct instruction *insn, uint32_t word)
{
	bool is_vector = bit(word, 26);
	uint8_t size = is_vector && bit(word, 23) ? 16 : 1 << bits(word, 31, 30);

	if (!bit(word, 24) && bit(word, 21) && bits(word, 11, 10) != 2) { /* atomics, ldraa */
		set_clobber(insn, register_or_zero(word, 0));
		return;
	}
	if (!is_vector && size == 8 && bit(word, 23)) /* a prefetch */
		return;
	set_transfer(insn, is_vector ? bit(word, 22) : bits(word, 23, 22), register_or_sp(word, 5),
		     0, size);
	insn->is_signed = bit(word, 23);
	if (bit(word, 24)) {
		insn->immediate = size * bits(word, 21, 10);
	} else if (bit(word, 21)) {
		insn->index = register_or_zero(word, 16);
	} else {
		insn->immediate = sign_extend(word >> 12, 9);
		set_indexing(insn, bits(word, 11, 10) != 1, bit(word, 10));
	}
	if (!is_vector)
		add_transferred(insn, register_or_zero(word, 0));
}

static void decode_literal(struct instruction *insn, uint32_t word)
{
	if (bits(word, 31, 30) == 3) /* a prefetch */
		return;
	set_transfer(insn, true, REGISTER_PC, 4 * sign_extend(word >> 5, 19),
		     4 << (bit(word, 26) ? bits(word, 31, 30) : bit(word, 30)));
	if (!bit(word, 26))
		add_transferred(insn, register_or_zero(word, 0));
}

/* ld1, st4... */
static void decode_vector_transfer(struct instruction *insn, uint32_t word)
{
	static const uint8_t registers_by_type[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	uint8_t size =
		bit(word, 24) ? 0 : registers_by_type[bits(word, 15, 12)] * (8 << bit(word, 30));

	set_transfer(insn, bit(word, 22), register_or_sp(word, 5), 0, size);
	if (bit(word, 23) && size && bits(word, 20, 16) == 31)
		insn->writeback = size;
	else if (bit(word, 23))
		set_clobber(insn, insn->base);
}

static void decode_exclusive(struct instruction *insn, uint32_t word)
{
	bool compares_and_swaps = bit(word, 21) && (bit(word, 23) || !bit(word, 31));

	set_clobber(insn, register_or_zero(word, 16)); /* all ones where there is no such result */
	if (bit(word, 22) && !compares_and_swaps) {
		set_clobber(insn, register_or_zero(word, 0));
		set_clobber(insn, register_or_zero(word, 10));
	}
}

static void decode_transfer(struct instruction *insn, uint32_t word)
{
	switch (bits(word, 29, 28)) {
	case 0:
		if (bit(word, 26))
			decode_vector_transfer(insn, word);
		else
			decode_exclusive(insn, word);
		break;
	case 1:
		if (!bit(word, 24))
			decode_literal(insn, word);
		else if (!bit(word, 21) && bits(word, 23, 22)) /* ldapur */
			set_clobber(insn, register_or_zero(word, 0));
		break;
	case 2:
		decode_pair(insn, word);
		break;
	default:
		decode_single_transfer(insn, word);
	}
	insn->is_vector_save = insn->operation == OP_STORE && bit(word, 26) &&
			       bits(word, 4, 3) == 1 && insn->size == (bit(word, 28) ? 8 : 16);
}

static void decode_vector_data(struct instruction *insn, uint32_t word)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	uint32_t opcode = bits(word, 18, 16);

	if ((converts && opcode != 2 && opcode != 3 && opcode != 7) ||
	    (word & 0xbfe0ec00) == 0x0e002c00) /* smov, umov */
		set_clobber(insn, register_or_zero(word, 0));
}

/* SVE: what depends on the length of a vector is unknown. */
static void decode_scalable(struct instruction *insn, uint32_t word)
{
	if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
		set_clobber(insn, register_or_sp(word, 0));
	else if ((word & 0xff20e000) == 0x0420e000 || (word & 0xfffff800) == 0x04bf5000)
		set_clobber(insn, register_or_zero(word, 0)); /* cntb, incb, rdvl... */
}

void decode_a64(struct instruction *insn, uint32_t word)
{
	insn->pc = insn->address;
	if (word == 0xd503201f) {
		insn->operation = OP_PADDING;
	} else if (!word) {
		insn->operation = OP_PADDING;
		insn->control = CONTROL_TRAP;
	} else if (bits(word, 28, 26) == 4) {
		decode_data_immediate(insn, word);
	} else if (bits(word, 28, 26) == 5) {
		decode_branch_or_system(insn, word);
	} else if (bit(word, 27) && !bit(word, 25)) {
		decode_transfer(insn, word);
	} else if (bits(word, 27, 25) == 5) {
		decode_data_register(insn, word);
	} else if (bits(word, 27, 25) == 7) {
		decode_vector_data(insn, word);
	} else if (bits(word, 28, 25) == 2) {
		decode_scalable(insn, word);
	} else {
		insn->control = CONTROL_INVALID;
	}
}
