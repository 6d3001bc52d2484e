// SPDX-License-Identifier: GPL-2.0-or-later
/* The code analysis on bytes that no compiler made. test_code.py has the known answers. */
#include "lib/image/layout.h"
#include "lib/unwind/code/analysis.h"
#include "lib/unwind/code/edges.h"
#include "lib/unwind/code/plain.h"
#include "tests/unit/support/suite.h"

#define BASE 0x10000
#define QUESTIONS 48
#define PIECE_MAX 8192

static const struct {
	uint16_t machine;
	const char *libc;
} targets[] = {
	{ EM_ARM, "/usr/arm-linux-gnueabihf/lib/libc.so.6" },
	{ EM_ARM, "/usr/arm-linux-gnueabi/lib/libc.so.6" },
	{ EM_AARCH64, "/usr/aarch64-linux-gnu/lib/libc.so.6" },
};

#define DEFINE_WRAP(bits) \
	static struct image *wrap_##bits(uint16_t machine, const void *code, size_t size, \
					 uint64_t base) \
	{ \
		struct { \
			Elf##bits##_Ehdr file; \
			Elf##bits##_Phdr segment; \
		} head = { \
			{ .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS##bits, ELFDATA2LSB, \
				       EV_CURRENT }, \
			  .e_type = ET_DYN, \
			  .e_machine = machine, \
			  .e_version = EV_CURRENT, \
			  .e_phoff = sizeof(head.file), \
			  .e_ehsize = sizeof(head.file), \
			  .e_phentsize = sizeof(head.segment), \
			  .e_phnum = 1 }, \
			{ .p_type = PT_LOAD, \
			  .p_flags = PF_R | PF_X, \
			  .p_offset = sizeof(head), \
			  .p_vaddr = base, \
			  .p_filesz = size, \
			  .p_memsz = size }, \
		}; \
		return join(&head, sizeof(head), code, size); \
	}

static struct image *join(const void *head, size_t head_size, const void *code, size_t size)
{
	CLEANUP(free_auto) char *bytes = malloc(head_size + size);
	struct image *image = NULL;

	ck_assert_ptr_nonnull(bytes);
	memcpy(mempcpy(bytes, head, head_size), code, size);
	assert_ok(image_open_memory(bytes, head_size + size, "code", &image));
	return image;
}

DEFINE_WRAP(32)
DEFINE_WRAP(64)

/* A file that holds `code` at BASE, and nothing else. */
static struct image *wrap(uint16_t machine, const void *code, size_t size)
{
	return (machine == EM_ARM ? wrap_32 : wrap_64)(machine, code, size, BASE);
}

static void assert_sound(struct frame_rule rule, const struct arch *arch, bool is_return)
{
	if (rule.kind != RULE_FRAME) {
		ck_assert(rule.kind == RULE_UNKNOWN || rule.kind == RULE_OUTERMOST);
		return;
	}
	ck_assert_uint_lt(rule.cfa_register, arch->register_count);
	ck_assert(rule.cfa_register != arch->sp || rule.cfa_is_loaded || rule.cfa_offset >= 0);
	if (rule.return_address.kind == PLACE_STACK)
		return;
	ck_assert_int_eq(rule.return_address.kind, PLACE_REGISTER);
	ck_assert_uint_lt(rule.return_address.reg, arch->register_count);
	ck_assert(!is_return || rule.return_address.reg != arch->lr);
}

/* Asks about addresses in the code and just outside it. Returns how many had a rule. */
static unsigned int question(uint16_t machine, const void *code, size_t size, uint64_t *seed,
			     unsigned int count)
{
	AUTO(image_close) struct image *image = wrap(machine, code, size);
	AUTO(code_analysis_destroy) struct code_analysis *analysis = NULL;
	unsigned int known = 0;

	assert_ok(code_analysis_create(image, &analysis));
	while (count--) {
		uint64_t dice = random_next(seed), start, length;
		bool thumb = machine == EM_ARM && dice & 1, is_return = dice & 2;
		uint64_t address = (BASE - 8 + (dice >> 8) % (size + 16)) & (thumb ? ~1 : ~3);
		struct frame_rule rule = code_analysis_rule(analysis, address, thumb, is_return);
		struct frame_rule again = code_analysis_rule(analysis, address, thumb, is_return);

		assert_sound(rule, arch_for_machine(machine), is_return);
		ck_assert(again.kind == rule.kind && again.cfa_offset == rule.cfa_offset);
		ck_assert(rule.kind == RULE_UNKNOWN || address - is_return - BASE < size);
		known += rule.kind == RULE_FRAME;
		if (code_analysis_function_at(analysis, address, thumb, &start, &length))
			ck_assert(BASE <= start && start <= address && address < start + length &&
				  start + length <= BASE + size + 2);
	}
	return known;
}

START_TEST(random_bytes_get_sound_answers)
{
	uint8_t code[PIECE_MAX];

	for (uint64_t round = 1, seed = 1; round <= 90; round++) {
		size_t size = 1 + random_next(&seed) % (round % 3 ? sizeof(code) : 16);

		for (size_t i = 0; i < size; i++)
			code[i] = random_next(&seed) >> 8;
		question(round % 2 ? EM_ARM : EM_AARCH64, code, size, &seed, QUESTIONS);
	}
}
END_TEST

START_TEST(cut_and_damaged_code_gets_sound_answers)
{
	for (uint64_t target = 0, seed = 2; target < ARRAY_SIZE(targets); target++) {
		AUTO(image_close) struct image *libc = NULL;
		uint8_t code[PIECE_MAX];
		unsigned int known = 0, rounds = 100;
		size_t left;

		assert_ok(image_open(targets[target].libc, &libc));
		for (unsigned int round = 0; round < rounds; round++) {
			/* This range lies in the text of all three. */
			uint64_t from = 0x30000 + random_next(&seed) % 0x20000 * 4;
			const uint8_t *bytes = image_bytes_at(libc, from, &left);
			size_t size = 1 + random_next(&seed) % sizeof(code);

			ck_assert(bytes && left >= size);
			memcpy(code, bytes, size);
			for (unsigned int flips = round % 4 * round; flips; flips--)
				code[random_next(&seed) % size] ^= 1 << random_next(&seed) % 8;
			known += question(targets[target].machine, code, size, &seed, QUESTIONS);
		}
		ck_assert_uint_gt(known, rounds * QUESTIONS / 8);
	}
}
END_TEST

/* Each of these makes some search as long as it can be. The suite's timeout is the judge. */
START_TEST(megabytes_of_one_instruction_take_bounded_work)
{
	static const struct {
		uint16_t machine;
		uint32_t word;
	} fillers[] = {
		{ EM_ARM, 0 },
		{ EM_ARM, 0xb510b510 },	    /* push {r4, lr} */
		{ EM_ARM, 0xd000d000 },	    /* beq, to the next but one */
		{ EM_ARM, 0x4798b510 },	    /* push {r4, lr}; blx r3 */
		{ EM_ARM, 0xf000e8df },	    /* tbb [pc, r0] */
		{ EM_ARM, 0xeafffffe },	    /* b . */
		{ EM_ARM, 0xe08ff100 },	    /* add pc, pc, r0, lsl #2 */
		{ EM_AARCH64, 0xd10043ff }, /* sub sp, sp, #16 */
		{ EM_AARCH64, 0x94000001 }, /* bl, to the next */
		{ EM_AARCH64, 0x17ffffff }, /* b, to the one before */
	};
	static uint32_t code[1 << 19];
	uint64_t seed = 3;

	for (size_t filler = 0; filler < ARRAY_SIZE(fillers); filler++) {
		for (size_t i = 0; i < ARRAY_SIZE(code); i++)
			code[i] = htole32(fillers[filler].word);
		question(fillers[filler].machine, code, sizeof(code), &seed, 1);
	}
}
END_TEST

START_TEST(an_analysis_that_met_its_limit_leaves_no_wrong_answer)
{
	AUTO(image_close) struct image *libc = NULL;
	AUTO(code_analysis_destroy) struct code_analysis *limited = NULL;
	AUTO(code_analysis_destroy) struct code_analysis *plain = NULL;
	unsigned int stopped = 0, rounds = 300;
	uint64_t seed = 4;

	assert_ok(image_open(targets[0].libc, &libc));
	assert_ok(code_analysis_create(libc, &limited));
	assert_ok(code_analysis_create(libc, &plain));
	for (unsigned int round = 0; round < rounds; round++) {
		uint64_t address = 0x30000 + random_next(&seed) % 0x40000 * 2;

		code_analysis_set_limit(limited, 1 + round * 3);
		code_analysis_rule(limited, address, true, false);
		stopped += !code_analysis_end_limit(limited);

		struct frame_rule rule = code_analysis_rule(limited, address, true, false);
		struct frame_rule expected = code_analysis_rule(plain, address, true, false);

		ck_assert_int_eq(code_analysis_content_at(limited, address),
				 code_analysis_content_at(plain, address));
		ck_assert(rule.kind == expected.kind && rule.cfa_offset == expected.cfa_offset);
	}
	ck_assert(stopped > rounds / 10 && stopped < rounds);
}
END_TEST

START_TEST(code_is_analysed_wherever_it_is_linked)
{
	/* stp x29, x30, [sp, #-32]!; bl; ldp x29, x30, [sp], #32; ret */
	static const uint32_t function[] = { 0xa9be7bfd, 0x94001000, 0xa8c27bfd, 0xd65f03c0 };
	/* The last but one has its second half beyond 8 GiB. */
	static const uint64_t bases[] = { 0,	       0x7fffe000,  0xf0000000,
					  0x100000000, 0x1ffffe000, 0x7654fedc0000 };
	uint32_t code[4096];

	for (size_t i = 0; i < ARRAY_SIZE(code); i++)
		code[i] = htole32(function[i % 4]);
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		AUTO(image_close)
		struct image *image = wrap_64(EM_AARCH64, code, sizeof(code), bases[i]);
		AUTO(code_analysis_destroy) struct code_analysis *analysis = NULL;

		assert_ok(code_analysis_create(image, &analysis));
		for (uint64_t entry = bases[i] + 0x100, start, size;
		     entry < bases[i] + sizeof(code); entry += 0x2000) {
			struct frame_rule rule =
				code_analysis_rule(analysis, entry + 8, false, true);

			ck_assert_int_eq(rule.kind, RULE_FRAME);
			ck_assert_int_eq(rule.cfa_offset, 32);
			ck_assert_int_eq(rule.return_address.offset, -24);
			ck_assert(code_analysis_function_at(analysis, entry + 8, false, &start,
							    &size));
			ck_assert_uint_eq(start, entry);
			ck_assert_uint_eq(size, sizeof(function));
		}
	}
}
END_TEST

/* Runs libc straight through, afresh behind each return, both with the short cuts and without. */
START_TEST(short_cuts_do_what_the_full_execution_does)
{
	static const enum instruction_set sets[] = { SET_THUMB, SET_A32, SET_A64 };
	const unsigned int steps = 100000;

	for (size_t target = 0; target < ARRAY_SIZE(targets); target++) {
		AUTO(image_close) struct image *libc = NULL;
		struct instruction insn = { .address = 0x30000, .control = CONTROL_INDIRECT };
		struct state quick, full;
		struct code code;
		unsigned int taken = 0, differing = 0;

		assert_ok(image_open(targets[target].libc, &libc));
		ck_assert(code_map_find(
			&(struct code_map){ .file = image_file(libc), .arch = image_arch(libc) },
			insn.address, &code));
		for (unsigned int step = 0; step < steps; step++) {
			struct effects effects;

			if (insn.control == CONTROL_INDIRECT)
				state_init(&full, code.arch);
			else if (insn.control == CONTROL_CALL)
				state_return_from_call(&full);
			code_decode(&code, insn.address + insn.length, sets[target], &insn);
			full.frame = 1;
			memcpy(&quick, &full, sizeof(quick));
			state_execute_rest(&full, &insn, &code, &effects);
			if (!plain_execute(&quick, &insn))
				continue;
			taken++;
			differing += has_effects(&effects) ||
				     !same_words(&quick, &full,
						 offsetof(struct state, registers[REGISTER_PC]));
		}
		ck_assert_uint_eq(differing, 0);
		ck_assert_uint_gt(taken, steps / 2);
	}
}
END_TEST

START_TEST(a_queue_gives_the_lowest_address_with_its_own_state)
{
	CLEANUP(edge_queue_free) struct edge_queue queue = { 0 };
	unsigned int waiting[64] = { 0 };
	struct state state;
	struct edge edge;
	uint64_t seed = 5;

	state_init(&state, &arch_arm);
	for (unsigned int round = 0; round < 2000; round++) {
		size_t before = queue.count, lowest = 0;
		bool is_undone = round % 5 == 0;

		for (unsigned int left = round < 1000 ? random_next(&seed) % 5 : 0; left; left--) {
			state.registers[ARM_LR].number = random_next(&seed) % ARRAY_SIZE(waiting);
			ck_assert(edge_queue_add(&queue, state.registers[ARM_LR].number, &state));
			waiting[state.registers[ARM_LR].number] += !is_undone;
		}
		if (is_undone)
			queue.count = before;
		while (lowest < ARRAY_SIZE(waiting) && !waiting[lowest])
			lowest++;
		ck_assert_int_eq(edge_queue_take(&queue, &edge), lowest < ARRAY_SIZE(waiting));
		if (lowest == ARRAY_SIZE(waiting))
			continue;
		ck_assert_uint_eq(edge.address, lowest);
		ck_assert_uint_eq(edge.state.registers[ARM_LR].number, lowest);
		waiting[lowest]--;
	}
	ck_assert_uint_eq(queue.count, 0);
}
END_TEST

TEST_SUITE("code", code_is_analysed_wherever_it_is_linked,
	   short_cuts_do_what_the_full_execution_does,
	   a_queue_gives_the_lowest_address_with_its_own_state,
	   an_analysis_that_met_its_limit_leaves_no_wrong_answer, random_bytes_get_sound_answers,
	   cut_and_damaged_code_gets_sound_answers, megabytes_of_one_instruction_take_bounded_work)
