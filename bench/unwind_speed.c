// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Samples this process while it runs a script through libsqlite3, then walks the same copies with
 * libunwind's remote API and with ours. Prints the frames, and each walker's nanoseconds a frame.
 */
#include <dlfcn.h>
#include <err.h>
#include <libunwind.h>
#include <signal.h>

#include "lib/base/file.h"
#include "tests/unit/support/own_process.h"

#define SAMPLES 1000
#define DEPTH_MAX 128
#define INTERVAL_NS 700000
#define ROUNDS 7

static struct own_stack stacks[SAMPLES];
static volatile sig_atomic_t stack_count;
static struct address_space *own_space;
static unw_addr_space_t remote_space;

static void take_sample(UNUSED int number)
{
	unw_context_t registers;
	unw_cursor_t cursor;

	if (stack_count == SAMPLES)
		return;
	unw_getcontext(&registers);
	unw_init_local(&cursor, &registers);
	/* Out of this handler and its trampoline, to the code that was interrupted. */
	for (int i = 0; i < 2; i++)
		unw_step(&cursor);

	struct own_stack *stack = &stacks[stack_count++];
	unw_word_t values[ARCH_REGISTERS_MAX] = {}, pc;

	for (int reg = 0; reg < own_arch()->register_count; reg++)
		unw_get_reg(&cursor, reg, &values[reg]);
	unw_get_reg(&cursor, UNW_REG_IP, &pc);
	own_stack_copy(stack, pc, values);
}

static void sample_sqlite(const char *script_path)
{
	void *library = dlopen("libsqlite3.so.0", RTLD_NOW), *database;
	struct itimerspec interval = { { .tv_nsec = INTERVAL_NS }, { .tv_nsec = INTERVAL_NS } };
	AUTO(free) char *script = NULL;
	timer_t timer;
	size_t size;

	if (!library || file_read(script_path, 1 << 20, &script, &size))
		errx(1, "cannot load libsqlite3 or %s", script_path);

	int (*open_database)(const char *, void **) = dlsym(library, "sqlite3_open");
	int (*execute)(void *, const char *, void *, void *, char **) =
		dlsym(library, "sqlite3_exec");

	own_space = own_address_space();
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = take_sample, .sa_flags = SA_RESTART },
		  NULL);
	if (!own_space || timer_create(CLOCK_MONOTONIC, NULL, &timer) ||
	    timer_settime(timer, 0, &interval, NULL))
		err(1, "cannot start sampling");
	while (stack_count < SAMPLES)
		if (open_database(":memory:", &database) ||
		    execute(database, script, NULL, NULL, NULL))
			errx(1, "sqlite3 refuses %s", script_path);
	timer_delete(timer);
}

static int read_memory(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
		       UNUSED int is_write, void *argument)
{
	const struct stack_range *range = &((const struct own_stack *)argument)->range;
	bool is_copied = address - range->start < range->size;

	memcpy(value, is_copied ? range->bytes + (address - range->start) : (const void *)address,
	       sizeof(*value));
	return 0;
}

static int read_register(UNUSED unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value,
			 UNUSED int is_write, void *argument)
{
	const struct user_context *context = &((const struct own_stack *)argument)->context;

	*value = reg < context->arch->register_count && reg != UNW_REG_IP ?
			 context->registers[reg] :
			 context->pc;
	return 0;
}

static size_t walk_with_libunwind(struct own_stack *stack)
{
	unw_cursor_t cursor;
	unw_word_t pc;
	size_t count = 0;

	unw_init_remote(&cursor, remote_space, stack);
	do
		unw_get_reg(&cursor, UNW_REG_IP, &pc);
	while (++count < DEPTH_MAX && unw_step(&cursor) > 0);
	return count;
}

static size_t walk_with_ours(struct own_stack *stack)
{
	struct walk_frame frames[DEPTH_MAX];
	size_t count;

	unwind_walk(&stack->context, own_space, frames, DEPTH_MAX, &count);
	return count;
}

/* The best round; the first warms the caches. */
static double time_walks(size_t (*walk)(struct own_stack *), size_t *frames)
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		*frames = 0;
		for (size_t i = 0; i < SAMPLES; i++)
			*frames += walk(&stacks[i]);
		best = MIN(best, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
	}
	return (double)best / (double)*frames;
}

int main(int argc, char **argv)
{
	unw_accessors_t accessors = *unw_get_accessors(unw_local_addr_space);
	size_t peer_frames, our_frames;

	if (argc != 2)
		errx(2, "usage: unwind_speed SCRIPT.sql");
	sample_sqlite(argv[1]);
	accessors.access_mem = read_memory;
	accessors.access_reg = read_register;
	remote_space = unw_create_addr_space(&accessors, 0);
	unw_set_caching_policy(remote_space, UNW_CACHE_GLOBAL);
	unw_set_cache_size(remote_space, 4096, 0);

	double peer = time_walks(walk_with_libunwind, &peer_frames);
	double ours = time_walks(walk_with_ours, &our_frames);

	/* libunwind is lost in a PLT stub now and then. */
	if (peer_frames < our_frames - our_frames / 100 ||
	    peer_frames > our_frames + our_frames / 100)
		errx(1, "libunwind found %zu frames, and we %zu", peer_frames, our_frames);
	printf("%zu %.2f %.2f\n", our_frames, peer, ours);
	return 0;
}
