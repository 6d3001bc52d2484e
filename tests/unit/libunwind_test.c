// SPDX-License-Identifier: GPL-2.0-or-later
/* Interrupts this very process, and walks each stack with libunwind on the spot and with ours
 * later. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/time.h>

#include "lib/base/vec.h"
#include "lib/unwind/walk.h"
#include "tests/unit/support/suite.h"

#define SAMPLES 200
#define DEPTH_MAX 128
#define COPY_MAX 65536

struct sample {
	struct user_context context;
	struct stack_range range;
	uint8_t stack[COPY_MAX];
	unw_word_t pcs[DEPTH_MAX];
	size_t depth;
};

extern void *__libc_stack_end;

static struct sample samples[SAMPLES];
static volatile sig_atomic_t sample_count;
static VEC(struct code_region) regions;
static const struct arch *arch;

/* Instrumented, it would trip over the guards between the frames that it copies. */
__attribute__((no_sanitize_address)) static void copy_stack(struct sample *sample,
							    const volatile uint8_t *sp)
{
	size_t size = MIN((size_t)((uint8_t *)__libc_stack_end - sp), COPY_MAX);

	for (size_t i = 0; i < size; i++)
		sample->stack[i] = sp[i];
	sample->range = (struct stack_range){ (uintptr_t)sp, size, sample->stack };
}

/* Starts in the handler itself, so every stack has a signal frame. */
static void take_sample(UNUSED int number)
{
	struct sample *sample = &samples[sample_count];
	unw_context_t registers;
	unw_cursor_t cursor;
	unw_word_t value;

	if (sample_count == SAMPLES)
		return;
	unw_getcontext(&registers);
	unw_init_local(&cursor, &registers);
	sample->context = (struct user_context){
		.arch = arch, .thumb = THUMB_UNKNOWN, .ranges = &sample->range, .range_count = 1
	};
	for (int reg = 0; reg < arch->register_count; reg++) {
		unw_get_reg(&cursor, reg, &value);
		sample->context.registers[reg] = value;
		sample->context.known_registers |= UINT32_C(1) << reg;
	}
	copy_stack(sample, (uint8_t *)(uintptr_t)sample->context.registers[arch->sp]);
	do
		unw_get_reg(&cursor, UNW_REG_IP, &sample->pcs[sample->depth++]);
	while (sample->depth < DEPTH_MAX && unw_step(&cursor) > 0);
	sample->context.pc = sample->pcs[0];
	sample_count++;
}

static int add_object(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *data)
{
	const ElfW(Ehdr) *vdso = (void *)getauxval(AT_SYSINFO_EHDR);
	struct image *image = NULL;
	struct unwind_rules *rules = NULL;

	if (vdso && object->dlpi_addr == (uintptr_t)vdso)
		assert_ok(image_open_memory(vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize,
					    "[vdso]", &image));
	else
		assert_ok(image_open(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe",
				     &image));
	assert_ok(unwind_rules_create(image, &rules));
	arch = arch_for_machine(image_machine(image));
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		uint64_t start = object->dlpi_addr + segment->p_vaddr;
		struct code_region region = { start, start + segment->p_memsz, CODE_IMAGE, rules,
					      object->dlpi_addr };

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			ck_assert(vec_push(&regions, region));
	}
	return 0;
}

static const struct code_region *find_region(UNUSED struct address_space *space, uint64_t address)
{
	vec_for_each(region, &regions)
		if (address >= region->start && address < region->end)
			return region;
	return NULL;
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
	struct address_space space = { find_region };

	dl_iterate_phdr(add_object, NULL);
	signal(SIGPROF, take_sample);
	setitimer(ITIMER_PROF, &timer, NULL);
	while (sample_count < SAMPLES)
		call_through_expression(work);
	signal(SIGPROF, SIG_IGN);

	for (const struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
		struct walk_frame frames[DEPTH_MAX];
		size_t count;

		ck_assert_int_eq(unwind_walk(&sample->context, &space, frames, DEPTH_MAX, &count),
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
