// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/x86/decode.h"

#define SIZE_MAX_BYTES 15

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/*
 * What follows each opcode. m: ModRM. b, w, d: an immediate of 1, 2 or 4 bytes. z: one of 2 or 4,
 * v: of 2, 4 or 8, by operand size. B, Z: ModRM and b or z. q: an address. p: it is a prefix.
 * ?: invalid.
 */
static const char plain_forms[] = "mmmmbz??mmmmbz??"
				  "mmmmbz??mmmmbz??"
				  "mmmmbzp?mmmmbzp?"
				  "mmmmbzp?mmmmbzp?"
				  "pppppppppppppppp"
				  "................"
				  "???mppppzZbB...."
				  "bbbbbbbbbbbbbbbb"
				  "BZ?Bmmmmmmmmmmmm"
				  "..........?....."
				  "qqqq....bz......"
				  "bbbbbbbbvvvvvvvv"
				  "BBw.??BZ?.w..b?."
				  "mmmm???.mmmmmmmm"
				  "bbbbbbbbdd?b...."
				  "p.pp..mm......mm";
static const char escaped_forms[] = "mmmm?.....?.?m.?"
				    "mmmmmmmmmmmmmmmm"
				    "mmmm????mmmmmmmm"
				    "........????????"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "BBBBmmm.mmmmmmmm"
				    "dddddddddddddddd"
				    "mmmmmmmmmmmmmmmm"
				    "...mBm??...mBmmm"
				    "mmmmmmmmmmBmmmmm"
				    "mmBmBBBm........"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm";

static void read_modrm(struct reader *r, uint8_t rex, struct x86_instruction *instruction)
{
	uint8_t modrm = read_u8(r), mode = modrm >> 6, base = modrm & 7;
	uint8_t high = rex & REX_B ? 8 : 0;
	bool has_sib = base == X86_RSP, has_index = false;

	instruction->digit = modrm >> 3 & 7;
	instruction->reg = instruction->digit | (rex & REX_R ? 8 : 0);
	if (mode == 3) {
		instruction->operand = base | high;
		return;
	}
	if (has_sib) {
		uint8_t sib = read_u8(r);

		base = sib & 7;
		has_index = (sib >> 3 & 7) != X86_RSP || rex & REX_X;
	}
	if (mode == 0 && base == X86_RBP) {
		instruction->base = has_sib ? X86_NO_REGISTER : X86_RIP;
		instruction->displacement = read_le32(r);
		return;
	}
	if (!has_index)
		instruction->base = base | high;
	if (mode)
		instruction->displacement = mode == 1 ? (int8_t)read_u8(r) : (int32_t)read_le32(r);
}

/* Maps 1, 2 and 3 are the opcodes behind 0f, 0f 38 and 0f 3a. */
static char read_vector_form(struct reader *r, unsigned int map,
			     struct x86_instruction *instruction)
{
	uint8_t opcode = read_u8(r);

	instruction->opcode = X86_VECTOR;
	return map == 1 ? escaped_forms[opcode] : map == 3 ? 'B' : 'm';
}

static char read_form(struct reader *r, uint8_t opcode, struct x86_instruction *instruction)
{
	if (opcode == 0xc4 || opcode == 0xc5 || opcode == 0x62) { /* VEX and EVEX */
		uint8_t map = read_u8(r) & 7;

		read_bytes(r, opcode == 0x62 ? 2 : opcode == 0xc4);
		return read_vector_form(r, opcode == 0xc5 ? 1 : map, instruction);
	}
	instruction->opcode = opcode;
	if (opcode != 0x0f)
		return plain_forms[opcode];
	opcode = read_u8(r);
	if (opcode == 0x38 || opcode == 0x3a)
		return read_vector_form(r, opcode == 0x38 ? 2 : 3, instruction);
	instruction->opcode = X86_ESCAPED + opcode;
	return escaped_forms[opcode];
}

static int64_t read_immediate(struct reader *r, char form, bool is_short, bool is_wide)
{
	switch (form) {
	case 'b':
	case 'B':
		return (int8_t)read_u8(r);
	case 'w':
		return read_le16(r);
	case 'q':
		return read_le64(r);
	case 'v':
	case 'z':
	case 'Z':
	case 'd':
		if (form == 'v' && is_wide)
			return read_le64(r);
		if (form != 'd' && is_short && !is_wide)
			return (int16_t)read_le16(r);
		return (int32_t)read_le32(r);
	default:
		return 0;
	}
}

bool x86_decode(struct reader r, struct x86_instruction *instruction)
{
	uint8_t rex = 0, opcode;
	bool is_short = false;

	r = read_slice(&r, MIN(reader_left(&r), SIZE_MAX_BYTES));
	while (plain_forms[opcode = read_u8(&r)] == 'p') {
		rex = opcode >> 4 == 4 ? opcode : 0;
		is_short |= opcode == 0x66;
	}
	*instruction = (struct x86_instruction){ .is_wide = rex & REX_W,
						 .reg = (opcode & 7) | (rex & REX_B ? 8 : 0),
						 .operand = X86_NO_REGISTER,
						 .base = X86_NO_REGISTER };

	char form = read_form(&r, opcode, instruction);

	if (form == 'm' || form == 'B' || form == 'Z')
		read_modrm(&r, rex, instruction);
	if ((opcode == 0xf6 || opcode == 0xf7) && instruction->digit < 2) /* test */
		form = opcode == 0xf6 ? 'b' : 'z';

	size_t immediate_start = reader_offset(&r);

	instruction->immediate = read_immediate(&r, form, is_short, instruction->is_wide);
	instruction->size = reader_offset(&r);
	instruction->immediate_size = instruction->size - immediate_start;
	return form != '?' && !r.overrun;
}
