// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/code_scrubber.h"

#include "lib/unwind/x86/decode.h"

#define IS_ENTERED 0x80 /* a flag of our own, while we work: a jump leads here */
#define A32_ALWAYS 0xe
#define A32_NEAR (32 << 20)
/* Less than any physical address of the kernel, which relocations put into code as well. */
#define X86_PLAIN_NUMBER_MAX (1 << 20)

struct function {
	uint64_t address;
	uint8_t *code;
	size_t size;
	struct scrubbed_place *places;
};

/* 0 outside the function. */
static uint32_t word_at(const struct function *f, size_t at)
{
	struct reader code = reader_over(f->code, f->size);

	read_bytes(&code, at);
	return read_le32(&code);
}

static void clear_bits(struct function *f, size_t at, uint32_t mask, uint8_t flag)
{
	if (at >= f->size)
		return;

	uint32_t word = htole32(word_at(f, at) & ~mask);

	memcpy(f->code + at, &word, sizeof(word));
	f->places[at].flags |= flag;
}

static int64_t signed_field(uint32_t word, unsigned int lowest, unsigned int bits)
{
	return (int32_t)(word << (32 - lowest - bits)) >> (32 - bits);
}

static bool is_inside(const struct function *f, int64_t offset)
{
	return (uint64_t)offset < f->size;
}

static void mark_literal(struct function *f, int64_t offset, unsigned int size)
{
	for (int64_t at = offset & ~3; at < offset + size; at += 4)
		if (is_inside(f, at))
			f->places[at].flags |= MARK_DATA;
}

static void clear_data(struct function *f)
{
	for (size_t at = 0; at < f->size; at += 4)
		if (f->places[at].flags & MARK_DATA)
			clear_bits(f, at, UINT32_MAX, 0);
}

/* `target` is an offset in the function, and `mask` has the bits that hold it. */
static void hide_branch(struct function *f, size_t at, uint32_t mask, int64_t target)
{
	if (is_inside(f, target))
		return;
	clear_bits(f, at, mask, MARK_TARGET);
	f->places[at].branch = f->address + target;
}

static bool is_a64_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

static void find_a64_data(struct function *f)
{
	for (size_t at = 0; at < f->size; at += 4) {
		uint32_t word = word_at(f, at), width = word >> 30;
		bool is_vector = word & 1 << 26;

		/* The upper half of a kernel address is no instruction. Others may load it. */
		if (word_at(f, at + 4) >> 20 == 0xfff)
			mark_literal(f, at, 8);
		else if (word >> 20 == 0xfff)
			mark_literal(f, at, 4);
		else if (is_a64_literal_load(word))
			mark_literal(f, (int64_t)at + 4 * signed_field(word, 5, 19),
				     is_vector ? 4 << width : 4 << (width == 1));
	}
}

/* The constant began in the last movz or movn of that register. */
static void hide_a64_constant(struct function *f, size_t at)
{
	const uint32_t immediate = 0xffff << 5, rd = word_at(f, at) & 31;

	clear_bits(f, at, immediate, MARK_VALUE);
	while (at) {
		at -= 4;
		if ((word_at(f, at) & 0x3f80001f) == (0x12800000 | rd)) {
			clear_bits(f, at, immediate, MARK_VALUE);
			return;
		}
	}
}

static void scrub_a64(struct function *f)
{
	find_a64_data(f);
	clear_data(f);
	for (int64_t at = 0; is_inside(f, at); at += 4) {
		uint32_t word = word_at(f, at);
		int64_t near = at + 4 * signed_field(word, 5, 19);
		bool is_adr = (word & 0x1f000000) == 0x10000000, is_of_page = word >> 31;

		if ((word & 0x7c000000) == 0x14000000) /* b, bl */
			hide_branch(f, at, 0x3ffffff, at + 4 * signed_field(word, 0, 26));
		else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.eq, cbz */
			hide_branch(f, at, 0x7ffff << 5, near);
		else if ((word & 0x7e000000) == 0x36000000) /* tbz */
			hide_branch(f, at, 0x3fff << 5, at + 4 * signed_field(word, 5, 14));
		else if (is_a64_literal_load(word) && !is_inside(f, near))
			clear_bits(f, at, 0x7ffff << 5, MARK_TARGET);
		else if (is_adr && (is_of_page || !is_inside(f, near)))
			clear_bits(f, at, 0x60ffffe0, MARK_TARGET);
		else if ((word & 0xff800000) == 0xf2800000) /* movk of 64 bits */
			hide_a64_constant(f, at);
	}
}

static bool is_a32_branch(uint32_t word)
{
	return (word & 0x0e000000) == 0x0a000000;
}

static int64_t a32_target(int64_t at, uint32_t word)
{
	return at + 8 + 4 * signed_field(word, 0, 24);
}

/* Where literals are loaded from, and where branches and the entries of jump tables lead. */
static void follow_a32_references(struct function *f)
{
	for (int64_t at = 0; is_inside(f, at); at += 4) {
		uint32_t word = word_at(f, at);
		int64_t sign = word & 1 << 23 ? 1 : -1;
		int64_t target =
			is_a32_branch(word) ? a32_target(at, word) : word - (int64_t)f->address;

		if ((word & 0x0f3f0000) == 0x051f0000) /* ldr */
			mark_literal(f, at + 8 + sign * (word & 0xfff), 4);
		else if ((word & 0x0f6f0090) == 0x014f0090) /* ldrd, ldrh */
			mark_literal(f, at + 8 + sign * ((word >> 4 & 0xf0) | (word & 0xf)),
				     (word & 0x100060) == 0x40 ? 8 : 2);
		else if ((word & 0x0f3f0e00) == 0x0d1f0a00) /* vldr */
			mark_literal(f, at + 8 + sign * 4 * (word & 0xff), word & 0x100 ? 8 : 4);
		if (is_inside(f, target))
			f->places[target & ~3].flags |= IS_ENTERED;
	}
}

static bool is_a32_call(uint32_t word)
{
	return word >> 24 == 0xeb || (word & ~0xfU) == 0xe12fff30;
}

static bool never_falls_through(uint32_t word)
{
	bool is_of_media = (word & 0x0e000010) == 0x06000010;
	bool is_nop_or_msr = (word & 0x0fb00000) == 0x03200000 || (word & 0x0fb000f0) == 0x01200000;
	bool loads_pc = (word & 0x0e108000) == 0x08108000 ||
			((word & 0x0c10f000) == 0x0410f000 && !is_of_media);
	bool sets_pc = (word & 0x0c00f000) == 0x0000f000 && !is_nop_or_msr; /* bx too */
	bool is_trap = (word & 0x0ff000f0) == 0x07f000f0;

	return word >> 24 == 0xea || (word >> 28 == A32_ALWAYS && (loads_pc || sets_pc || is_trap));
}

/* No flags are known there, so code is unconditional, or one of cps, dmb and pld. */
static bool could_follow_jump(const struct function *f, uint32_t word)
{
	if (word - (uint32_t)f->address + A32_NEAR < 2 * A32_NEAR)
		return false;
	return word >> 28 == A32_ALWAYS || (word & 0xfff1fe20) == 0xf1000000 ||
	       word >> 8 == 0xf57ff0 || (word & 0xfd30f000) == 0xf510f000;
}

static bool sets_a32_flags(uint32_t word)
{
	return (word & 0xfc100000) == 0xe0100000;
}

/* Jump tables, and literals that another function loads. An address reads as a conditional add. */
static void find_unreferenced_a32_data(struct function *f)
{
	bool is_reached = true, follows_call = false;

	for (size_t at = 0; at < f->size; at += 4) {
		uint32_t word = word_at(f, at);
		uint8_t *flags = &f->places[at].flags;

		/* The callee may never return. */
		if (*flags & IS_ENTERED)
			is_reached = true;
		else if ((!is_reached || follows_call) && !could_follow_jump(f, word))
			*flags |= MARK_DATA;
		else if (sets_a32_flags(
				 word)) /* no branch leads to what a static key has turned off */
			is_reached = true;
		follows_call = is_a32_call(word);
		if (*flags & MARK_DATA || (!follows_call && never_falls_through(word)))
			is_reached = false;
	}
}

static bool is_a32_add_or_sub(uint32_t word, uint32_t rn)
{
	return (word & 0x0fff0000) == (0x02800000 | rn << 16) ||
	       (word & 0x0fff0000) == (0x02400000 | rn << 16);
}

static void scrub_a32(struct function *f)
{
	uint32_t has_movt = 0; /* by register. Its movw may be anywhere */

	follow_a32_references(f);
	find_unreferenced_a32_data(f);
	clear_data(f);
	for (size_t at = 0; at < f->size; at += 4)
		if ((word_at(f, at) & 0x0ff00000) == 0x03400000)
			has_movt |= 1U << (word_at(f, at) >> 12 & 15);
	for (int64_t at = 0; is_inside(f, at); at += 4) {
		uint32_t word = word_at(f, at), rd = word >> 12 & 15;

		if (is_a32_branch(word)) {
			hide_branch(f, at, 0xffffff, a32_target(at, word));
			f->places[at].branch &= UINT32_MAX;
		} else if (word >> 28 != 0xf && (word & 0x0fb00000) == 0x03000000 &&
			   has_movt >> rd & 1) {
			clear_bits(f, at, 0xf0fff, MARK_VALUE);
		} else if (is_a32_add_or_sub(word, 15) &&
			   is_a32_add_or_sub(word_at(f, at + 4), rd)) {
			/* Three instructions share the distance to a far variable. */
			for (int64_t part = at; part < at + 12; part += 4)
				clear_bits(f, part, 0xfff, MARK_VALUE);
		}
	}
}

static bool is_x86_branch(uint16_t opcode)
{
	return opcode >> 4 == 7 || opcode >> 4 == (X86_ESCAPED + 0x80) >> 4 ||
	       (opcode >= 0xe0 && opcode <= 0xe3) || opcode == 0xe8 || opcode == 0xe9 ||
	       opcode == 0xeb;
}

static bool may_be_address(int64_t value)
{
	return value >= X86_PLAIN_NUMBER_MAX || value <= -X86_PLAIN_NUMBER_MAX;
}

/* The kernel's x86 code has no data among it. Returns how far it could be read. */
static size_t scrub_x86_64(struct function *f)
{
	struct x86_instruction one;
	int64_t at = 0;

	for (; x86_decode(reader_over(f->code + at, f->size - at), &one); at += one.size) {
		struct scrubbed_place *place = &f->places[at];
		int64_t end = at + one.size;
		uint8_t *immediate = f->code + end - one.immediate_size;
		bool is_branch = is_x86_branch(one.opcode);

		if (is_branch ? !is_inside(f, end + one.immediate) :
				may_be_address(one.immediate)) {
			memset(immediate, 0, one.immediate_size);
			place->flags |= is_branch ? MARK_TARGET : MARK_VALUE;
			place->branch = is_branch ? f->address + end + one.immediate : 0;
		}
		if (one.base == X86_RIP ? !is_inside(f, end + one.displacement) :
					  may_be_address(one.displacement)) {
			memset(immediate - 4, 0, 4);
			place->flags |= one.base == X86_RIP ? MARK_TARGET : MARK_VALUE;
		}
	}
	return at;
}

size_t code_scrub(enum instruction_set set, uint64_t address, uint8_t *code, size_t size,
		  struct scrubbed_place *places)
{
	struct function f = { .address = address, .size = size, .places = places };

	f.code = code;
	if (set == SET_X86_64)
		return scrub_x86_64(&f);
	if ((set != SET_A64 && set != SET_A32) || address % 4)
		return 0;
	f.size -= size % 4;
	if (set == SET_A64)
		scrub_a64(&f);
	else
		scrub_a32(&f);
	for (size_t at = 0; at < f.size; at += 4)
		places[at].flags &= ~IS_ENTERED;
	return f.size;
}

uint64_t code_stub_target(enum instruction_set set, uint64_t address,
			  bool (*read)(uint64_t address, void *to, size_t size))
{
	uint32_t words[3];

	/* ldr pc, from a table in the same cache line */
	if (set == SET_A32 && read(address, words, 4) && words[0] >> 8 == 0xe59ff0)
		return read(address + 8 + (words[0] & 0xff), words, 4) ? words[0] : 0;
	/* adrp, add and br, all of x16 */
	if (set != SET_A64 || !read(address, words, sizeof(words)) || words[2] != 0xd61f0200)
		return 0;
	return (address & ~UINT64_C(0xfff)) + (words[1] >> 10 & 0xfff) +
	       4096 * (4 * signed_field(words[0], 5, 19) + (words[0] >> 29 & 3));
}
