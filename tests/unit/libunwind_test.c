// SPDX-License-Identifier: GPL-2.0-or-later
/* Interrupts this very process, and walks each stack with libunwind on the spot and with ours
 * later. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/unit/support/own_process.h"
#include "tests/unit/support/suite.h"

#define SAMPLES 200
#define DEPTH_MAX 128

struct sample {
	struct own_stack stack;
	unw_word_t pcs[DEPTH_MAX];
	size_t depth;
};

static struct sample samples[SAMPLES];
static volatile sig_atomic_t sample_count;

/* Starts in the handler itself, so every stack has a signal frame. */
static void take_sample(UNUSED int number)
{
	struct sample *sample = &samples[sample_count];
	unw_context_t registers;
	unw_cursor_t cursor;
	unw_word_t values[ARCH_REGISTERS_MAX] = {};

	if (sample_count == SAMPLES)
		return;
	unw_getcontext(&registers);
	unw_init_local(&cursor, &registers);
	for (int reg = 0; reg < own_arch()->register_count; reg++)
		unw_get_reg(&cursor, reg, &values[reg]);
	do
		unw_get_reg(&cursor, UNW_REG_IP, &sample->pcs[sample->depth++]);
	while (sample->depth < DEPTH_MAX && unw_step(&cursor) > 0);
	own_stack_copy(&sample->stack, sample->pcs[0], values);
	sample_count++;
}

static int compare_texts(const void *a, const void *b)
{
	char texts[2][32];

	snprintf(texts[0], sizeof(texts[0]), "%g", *(const double *)a);
	snprintf(texts[1], sizeof(texts[1]), "%g", *(const double *)b);
	clock_ns(CLOCK_MONOTONIC);
	return strcmp(texts[0], texts[1]);
}

static void work(void)
{
	double values[64];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = 1.0 / (i * 37 % 64 + 1);
	qsort(values, ARRAY_SIZE(values), sizeof(*values), compare_texts);
}

#ifdef __x86_64__
/* Its CFA is sp + 2 * 8, by an expression that only libunwind can evaluate. */
void call_through_expression(void (*function)(void));
__asm__(".text\n"
	"call_through_expression: .cfi_startproc\n"
	"push %rax\n"
	".cfi_escape 0x0f, 6, 0x77, 0, 0x32, 0x38, 0x1e, 0x22\n"
	"call *%rdi\n"
	"pop %rax\n"
	".cfi_def_cfa %rsp, 8\n"
	"ret\n"
	".cfi_endproc\n");
#else
#define call_through_expression(function) function()
#endif

START_TEST(walks_agree_with_libunwind)
{
	struct itimerval timer = { { .tv_usec = 500 }, { .tv_usec = 500 } };
	struct address_space *space = own_address_space();

	ck_assert(space);
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = take_sample, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_PROF, &timer, NULL);
	while (sample_count < SAMPLES)
		call_through_expression(work);
	signal(SIGPROF, SIG_IGN);

	for (const struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
		struct walk_frame frames[DEPTH_MAX];
		size_t count;

		ck_assert_int_eq(
			unwind_walk(&sample->stack.context, space, frames, DEPTH_MAX, &count),
			STACK_THREAD_ENTRY);
		ck_assert_uint_eq(count, sample->depth);
		/* The second frame is the signal trampoline, whose address is exact. */
		for (size_t i = 0; i < count; i++)
			ck_assert_uint_eq(frames[i].address + (i != 1 && !frames[i].interrupted),
					  sample->pcs[i]);
	}
}
END_TEST

TEST_SUITE("libunwind", walks_agree_with_libunwind)
