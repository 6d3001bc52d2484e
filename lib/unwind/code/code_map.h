/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a file itself says of its code: where it lies, and where its symbols start functions. */
#pragma once

#include "lib/arch/arch.h"
#include "lib/image/layout.h"
#include "lib/unwind/code/instruction.h"

/*
 * An executable section or, in a file without sections, a segment. Within it the analysis uses only
 * the low 32 bits of addresses, so it never crosses a multiple of 4 GiB.
 */
struct code {
	const struct elf_file *file;
	const struct arch *arch;
	const uint8_t *bytes;
	uint32_t start, end;
	uint64_t full_start;
};

enum start_kind {
	START_OF_FUNCTION,
	START_OF_COLD_PART, /* of a function, in whose frame it runs */
	START_OF_PROGRAM_ENTRY,
};

struct known_start {
	uint64_t start;
	uint32_t size; /* 0 if the symbol does not say */
	uint8_t set;   /* enum instruction_set */
	uint8_t kind;  /* enum start_kind */
};

struct code_map {
	const struct elf_file *file;
	const struct arch *arch;
	VEC(struct known_start) known_starts; /* ascending; read on first use */
	uint64_t entry;			      /* with its Thumb bit, or 0 */
	bool has_known_starts;
};

void code_map_free(struct code_map *map);
bool code_map_find(const struct code_map *map, uint64_t address, struct code *code);
/* The last known start at or before `address`, or NULL; `next` gets the start of the one after. */
const struct known_start *code_map_start_before(struct code_map *map, const struct code *code,
						uint64_t address, uint64_t *next);

/* The link-time address, in or near the code, that has these low bits. */
static inline uint64_t code_full_address(const struct code *code, uint32_t address)
{
	return code->full_start + (int32_t)(address - code->start);
}

static inline bool code_holds(const struct code *code, uint32_t address)
{
	return address >= code->start && address < code->end;
}

/* A reader from `address` on, which is empty outside the code. */
static inline struct reader code_at(const struct code *code, uint32_t address)
{
	if (!code_holds(code, address))
		return reader_over(NULL, 0);
	return reader_over(code->bytes + (address - code->start), code->end - address);
}

/* 0 outside the code. */
static inline uint32_t code_word(const struct code *code, uint32_t address)
{
	struct reader r = code_at(code, address);

	return read_le32(&r);
}

static inline unsigned int set_alignment(enum instruction_set set)
{
	return set == SET_THUMB ? 2 : 4;
}

/* A remainder would cost a call of a division on 32-bit ARM. */
static inline bool is_aligned_for(uint32_t address, enum instruction_set set)
{
	return !(address & (set_alignment(set) - 1));
}

static inline enum instruction_set plain_set(const struct code *code)
{
	return code->arch->instruction_set;
}

static inline enum instruction_set other_set(enum instruction_set set)
{
	return set == SET_A64 ? SET_A64 : set == SET_A32 ? SET_THUMB : SET_A32;
}

/* Outside the code, or off its alignment, the instruction is CONTROL_INVALID. */
void code_decode(const struct code *code, uint32_t address, enum instruction_set set,
		 struct instruction *insn);

/* For loops that know the instruction to be aligned, and 4 bytes to be left in `r`. */
static ALWAYS_INLINE void decode_next(struct reader *r, uint32_t address, enum instruction_set set,
				      struct instruction *insn)
{
	blank_instruction(insn, address);
	if (set == SET_THUMB) {
		uint32_t half = read_le16(r);

		if (half >= 0xe800)
			decode_thumb32(insn, half << 16 | read_le16(r));
		else
			decode_thumb16(insn, half);
	} else if (set == SET_A32) {
		decode_a32(insn, read_le32(r));
	} else {
		decode_a64(insn, read_le32(r));
	}
}
