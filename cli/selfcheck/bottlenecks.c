// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/selfcheck/bottlenecks.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/arch/arch.h"

/* Far beyond the private caches of any core, yet within a small board's memory. */
#define CHASED_BYTES (16 << 20)
#define LOOP_BODY_BYTES (4 << 20)
#define LINE_BYTES 128
#define STEPS_PER_LOOK 100000 /* at the clock */

/* Hides a value from the compiler, which would otherwise shorten or vectorise the loops. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

#define for_a_while(duration_ns) \
	for (uint64_t end = clock_ns(CLOCK_MONOTONIC) + (duration_ns); \
	     clock_ns(CLOCK_MONOTONIC) < end;)

static inline __attribute__((always_inline)) uint32_t xorshift(uint32_t state)
{
	state ^= state << 13;
	state ^= state >> 17;
	return state ^ state << 5;
}

static struct error *chase_pointers(uint64_t duration_ns)
{
	struct line {
		const struct line *next;
		char padding[LINE_BYTES - sizeof(void *)];
	};
	AUTO(free) struct line *lines = malloc(CHASED_BYTES);
	const struct line *at = lines;

	TRY_ALLOC(lines);
	lines->next = lines;
	/* Each line joins the one ring at a random place, which no prefetcher can follow. */
	for (uint32_t i = 1, random = 1; i < CHASED_BYTES / LINE_BYTES; i++) {
		struct line *before = &lines[(random = xorshift(random)) % i];

		lines[i].next = before->next;
		before->next = &lines[i];
	}
	for_a_while(duration_ns)
		for (int step = 0; step < STEPS_PER_LOOK; step++) {
			at = at->next;
			OPAQUE(at);
		}
	return NULL;
}

static struct error *branch_at_random(uint64_t duration_ns)
{
	uint32_t random = 1;

	for_a_while(duration_ns)
		for (int step = 0; step < STEPS_PER_LOOK; step++) {
			random = xorshift(random);
#pragma GCC unroll 16
			for (int bit = 0; bit < 16; bit++)
				if (random >> bit & 1)
					__asm__ volatile("nop"); /* which takes a branch to skip */
		}
	return NULL;
}

/* The body is made here, since it would be larger than all of this program. */
static struct error *run_huge_loop(uint64_t duration_ns)
{
	static const struct {
		uint32_t nop, ret;
	} words[SET_COUNT + 1] = { [SET_A32] = { 0xe320f000, 0xe12fff1e },
				   [SET_A64] = { 0xd503201f, 0xd65f03c0 },
				   [SET_X86_64] = { 0x00401f0f, 0xc3 } };
	enum instruction_set set = arch_native()->instruction_set;
	const size_t last = LOOP_BODY_BYTES / sizeof(uint32_t) - 1;

	if (!words[set].nop)
		return error_new("the self-check has no code for this architecture");

	uint32_t *body = mmap(NULL, LOOP_BODY_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct error *err = NULL;

	TRY_ALLOC(body != MAP_FAILED);
	for (size_t i = 0; i <= last; i++)
		body[i] = htole32(i < last ? words[set].nop : words[set].ret);
	__builtin___clear_cache((char *)body, (char *)body + LOOP_BODY_BYTES);
	if (mprotect(body, LOOP_BODY_BYTES, PROT_READ | PROT_EXEC))
		err = error_hint(error_os(errno, "cannot make the huge loop executable"),
				 "a security policy may forbid generated code");
	else
		for_a_while(duration_ns)
			((void (*)(void))body)();
	munmap(body, LOOP_BODY_BYTES);
	return err;
}

static struct error *add_in_registers(uint64_t duration_ns)
{
	unsigned long a = 0, b = 0, c = 0, d = 0;

	for_a_while(duration_ns)
		for (int step = 0; step < STEPS_PER_LOOK; step++) {
#pragma GCC unroll 8
			for (int round = 0; round < 8; round++) {
				a++, b++, c++, d++;
				__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
			}
		}
	return NULL;
}

const struct bottleneck bottlenecks[BOTTLENECK_COUNT] = {
	{ "pointer-chase", "data_wait", chase_pointers },
	{ "random-branch", "branch_wait", branch_at_random },
	{ "huge-loop", "fetch_wait", run_huge_loop },
	{ "plain-loop", NULL, add_in_registers },
};

struct job {
	const struct bottleneck *bottleneck;
	uint64_t duration_ns;
};

static void *run_job(void *argument)
{
	const struct job *job = argument;

	prctl(PR_SET_NAME, job->bottleneck->name, 0, 0, 0);
	return job->bottleneck->run(job->duration_ns);
}

static struct error *run_in_thread(struct job *job)
{
	pthread_t thread;
	void *err = NULL;
	int os_code = pthread_create(&thread, NULL, run_job, job);

	if (os_code)
		return error_os(os_code, "cannot start a thread");
	pthread_join(thread, &err);
	return err;
}

/* To the last CPU of that type which will have it: the first ones take most interrupts. */
static bool move_to(const struct machine *machine, uint32_t core_type)
{
	for (uint32_t cpu = MIN(machine->cpu_count, CPU_SETSIZE); cpu--;) {
		cpu_set_t only;

		CPU_ZERO(&only);
		CPU_SET(cpu, &only);
		if (machine->cpus[cpu].core_type == core_type &&
		    !sched_setaffinity(0, sizeof(only), &only))
			return true;
	}
	return false;
}

struct error *bottlenecks_run(const struct machine *machine, uint64_t duration_ns)
{
	for (uint32_t type = 0; type < machine->core_type_count; type++) {
		if (!move_to(machine, type))
			continue;
		for (size_t i = 0; i < BOTTLENECK_COUNT; i++)
			TRY(run_in_thread(&(struct job){ &bottlenecks[i], duration_ns }));
	}
	return NULL;
}
