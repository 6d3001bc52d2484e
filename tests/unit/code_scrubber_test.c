// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/code_scrubber.h"

#include "tests/unit/support/suite.h"

#define A64_START UINT64_C(0xffffa1b208010000)
#define A32_START 0xc0100000
#define X86_START UINT64_C(0xffffffff9a000000)
#define SIZE_MAX_BYTES 128

struct word {
	uint32_t before, after;
	uint8_t flags;
};

/* Each is one function, f. Its second word is a call. */
static const struct word a64[] = {
	{ 0x91048c00, 0x91048c00, 0 },		 /* add x0, x0, #0x123 */
	{ 0x94048d00, 0x94000000, MARK_TARGET }, /* bl .+0x123400 */
	{ 0x54ffffc1, 0x54ffffc1, 0 },		 /* b.ne f */
	{ 0x54fe0000, 0x54000000, MARK_TARGET }, /* b.eq .-0x4000 */
	{ 0xb4004001, 0xb4000001, MARK_TARGET }, /* cbz x1, .+0x800 */
	{ 0x37182002, 0x37180002, MARK_TARGET }, /* tbnz w2, #3, .+0x400 */
	{ 0xf0012343, 0x90000003, MARK_TARGET }, /* adrp x3, far */
	{ 0x10ffff24, 0x10ffff24, 0 },		 /* adr x4, f */
	{ 0x30008004, 0x10000004, MARK_TARGET }, /* adr x4, .+0x1001 */
	{ 0x58010005, 0x58000005, MARK_TARGET }, /* ldr x5, .+0x2000 */
	{ 0x52824686, 0x52824686, 0 },		 /* mov w6, #0x1234 */
	{ 0x72aacf06, 0x72aacf06, 0 },		 /* movk w6, #0x5678, lsl #16 */
	{ 0x92824687, 0x92800007, MARK_VALUE },	 /* movn x7, #0x1234 */
	{ 0xf2aacf07, 0xf2a00007, MARK_VALUE },	 /* movk x7, #0x5678, lsl #16 */
	{ 0xf2d35787, 0xf2c00007, MARK_VALUE },	 /* movk x7, #0x9abc, lsl #32 */
	{ 0x58000048, 0x58000048, 0 },		 /* ldr x8, .+8 */
	{ 0xd65f03c0, 0xd65f03c0, 0 },		 /* ret */
	{ 0x40200000, 0x00000000, MARK_DATA },	 /* a physical address */
	{ 0x00000001, 0x00000000, MARK_DATA },	 /* its upper half */
	{ 0xd503201f, 0xd503201f, 0 },		 /* nop */
	{ 0xd503201f, 0xd503201f, 0 },		 /* nop */
	{ 0x18ffffc0, 0x00000000, MARK_DATA },	 /* a pointer, whose half reads as a load */
	{ 0xffffa1b2, 0x00000000, MARK_DATA },	 /* its upper half */
};

static const struct word a32[] = {
	{ 0xe92d4010, 0xe92d4010, 0 },		 /* push {r4, lr} */
	{ 0xeb048cfe, 0xeb000000, MARK_TARGET }, /* bl .+0x123400 */
	{ 0xe3500000, 0xe3500000, 0 },		 /* cmp r0, #0 */
	{ 0x1afffffb, 0x1afffffb, 0 },		 /* bne f */
	{ 0xe3013234, 0xe3003000, MARK_VALUE },	 /* movw r3, #0x1234 */
	{ 0xe30023e8, 0xe30023e8, 0 },		 /* movw r2, #1000 */
	{ 0xe34c3123, 0xe3403000, MARK_VALUE },	 /* movt r3, #0xc123 */
	{ 0xe28f1612, 0xe28f1000, MARK_VALUE },	 /* add r1, pc, #0x1200000 */
	{ 0xe281190d, 0xe2811000, MARK_VALUE },	 /* add r1, r1, #0x34000 */
	{ 0xe5911567, 0xe5911000, MARK_VALUE },	 /* ldr r1, [r1, #0x567] */
	{ 0xe59f0014, 0xe59f0014, 0 },		 /* ldr r0, [pc, #20] */
	{ 0x979ff100, 0x979ff100, 0 },		 /* ldrls pc, [pc, r0, lsl #2] */
	{ 0xea000001, 0xea000001, 0 },		 /* b .+12 */
	{ 0xc010003c, 0x00000000, MARK_DATA },	 /* a jump table */
	{ 0xc0100040, 0x00000000, MARK_DATA },	 /* its second entry */
	{ 0xc0810002, 0xc0810002, 0 },		 /* addgt r0, r1, r2 */
	{ 0xe8bd8010, 0xe8bd8010, 0 },		 /* pop {r4, pc} */
	{ 0xe0801234, 0x00000000, MARK_DATA },	 /* a literal that reads as code */
	{ 0xe3130001, 0xe3130001, 0 },		 /* tst r3, #1, behind a static key */
	{ 0x1affffeb, 0x1affffeb, 0 },		 /* bne f */
};

static void check_words(enum instruction_set set, uint64_t start, const struct word *words,
			size_t count)
{
	struct scrubbed_place places[SIZE_MAX_BYTES] = {};
	uint32_t code[SIZE_MAX_BYTES / 4];

	for (size_t i = 0; i < count; i++)
		code[i] = htole32(words[i].before);
	ck_assert_uint_eq(code_scrub(set, start, (uint8_t *)code, 4 * count, places), 4 * count);
	for (size_t i = 0; i < count; i++)
		ck_assert_msg(le32toh(code[i]) == words[i].after &&
				      places[4 * i].flags == words[i].flags,
			      "word %zu is %08x, with flags %d", i, le32toh(code[i]),
			      places[4 * i].flags);
	ck_assert_uint_eq(places[4].branch, start + 4 + 0x123400);
}

START_TEST(a64_loses_its_addresses_and_nothing_else)
{
	check_words(SET_A64, A64_START, a64, ARRAY_SIZE(a64));
}
END_TEST

START_TEST(a32_loses_its_addresses_and_nothing_else)
{
	check_words(SET_A32, A32_START, a32, ARRAY_SIZE(a32));
}
END_TEST

START_TEST(x86_loses_its_addresses_and_all_from_an_unknown_instruction_on)
{
	uint8_t code[] = "\xe8\x00\x10\x00\x00"			    /* call */
			 "\x75\xf9"				    /* jne f */
			 "\x48\xc7\xc7\x40\x23\x41\x9b"		    /* mov $address, %rdi */
			 "\x83\x3d\x11\x22\x33\x00\x07"		    /* cmpl $7, far(%rip) */
			 "\x48\x8b\x04\xc5\x40\x23\x41\x9b"	    /* mov table(,%rax,8), %rax */
			 "\x48\xb8\x00\x00\x10\x40\x81\x9c\xff\xff" /* movabs */
			 "\xb8\xe8\x03\x00\x00"			    /* mov $1000, %eax */
			 "\x06\x40\x23\x41\x9b";
	const uint8_t after[] = "\xe8\0\0\0\0"
				"\x75\xf9"
				"\x48\xc7\xc7\0\0\0\0"
				"\x83\x3d\0\0\0\0\x07"
				"\x48\x8b\x04\xc5\0\0\0\0"
				"\x48\xb8\0\0\0\0\0\0\0\0"
				"\xb8\xe8\x03\x00\x00";
	struct scrubbed_place places[SIZE_MAX_BYTES] = {};

	ck_assert_uint_eq(code_scrub(SET_X86_64, X86_START, code, sizeof(code) - 1, places),
			  sizeof(after) - 1);
	ck_assert_mem_eq(code, after, sizeof(after) - 1);
	ck_assert_uint_eq(places[0].branch, X86_START + 5 + 0x1000);
}
END_TEST

START_TEST(nothing_is_kept_of_an_instruction_set_that_we_cannot_read)
{
	struct scrubbed_place places[8] = {};
	uint8_t code[8] = {};

	ck_assert_uint_eq(code_scrub(SET_THUMB, A32_START, code, sizeof(code), places), 0);
	ck_assert_uint_eq(code_scrub(SET_X86, A32_START, code, sizeof(code), places), 0);
	ck_assert_uint_eq(code_scrub(SET_A32, A32_START + 2, code, sizeof(code), places), 0);
}
END_TEST

TEST_SUITE("code_scrubber", a64_loses_its_addresses_and_nothing_else,
	   a32_loses_its_addresses_and_nothing_else,
	   x86_loses_its_addresses_and_all_from_an_unknown_instruction_on,
	   nothing_is_kept_of_an_instruction_set_that_we_cannot_read)
