// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/bpf/stack_copier.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "daemon/running_kernel.h"
#include "daemon/source/bpf/kernel_layout.h"
#include "daemon/source/bpf/program.h"
#include "kernel/abi.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* Each word takes a helper's call, and Debian's 32-bit kernels interpret the program too. */
#define RECIPE_WORD_COST 256
#define RECIPE_WORD_COST_32BIT 768

EMBED_PROGRAM(copy_stack);

struct stack_copier {
	struct bpf_object *object;
	int program_fd, outputs_fd;
	struct recipe_book book;
};

static bool has_pseudo_nmis(void)
{
	static const char option[] = "irqchip.gicv3_pseudo_nmi=";
	char line[4096] = "";

	file_read_line(line, sizeof(line), "/proc/cmdline");
	/* The kernel takes either in an option's name. */
	for (char *dash = line; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (const char *at = line; (at = strstr(at, option)); at++)
		if (!strchr("0nN", at[strlen(option)]))
			return true;
	return false;
}

/*
 * A pseudo-NMI can come while the scheduler has loaded the next task's addresses, but not made it
 * current. Before ARMv6, it loads them late and with interrupts on.
 */
static bool may_interrupt_address_switch(const struct machine *machine)
{
	struct utsname names = {};

	if (machine_arch(machine)->kernel.may_have_pseudo_nmis)
		return has_pseudo_nmis();
	uname(&names);
	return text_starts_with(names.machine, "armv4") || text_starts_with(names.machine, "armv5");
}

/* Their handlers may run with interrupts on, and the kernel then unlocks at once. */
static bool has_software_event(const struct event_set *events)
{
	for (uint32_t i = 0; i < events->count; i++)
		if (events->events[i].kind == EVENT_SOFTWARE)
			return true;
	return false;
}

struct error *stack_copier_create(const struct recording_options *options, uint32_t limit,
				  struct stack_copier **out)
{
	const struct machine *machine = options->machine;
	struct copy_settings settings = {
		.limit = limit,
		.step = long_user_reads_take_lock() ? LOCKLESS_READ_MAX : COPY_STEP_MAX,
		.is_for_user_mode_alone = may_interrupt_address_switch(machine),
		/* x86 takes a page away only once every CPU that uses it has answered an interrupt.
		 */
		.minds_other_threads = machine_is_arm(machine) && machine->cpu_count > 1 &&
				       !options->ignores_devices,
		.page_size = getpagesize(),
	};
	AUTO(bpf_object__close) struct bpf_object *object = NULL;
	struct utsname names;
	uint64_t own_mm;
	int program_fd;

	if (uname(&names) || bpf_reads_can_deadlock(&names))
		return error_new("in this kernel a BPF program cannot safely read a stack");
	TRY(kernel_layout_learn(machine_arch(machine), settings.minds_other_threads,
				&settings.kernel, &own_mm));
	if (has_software_event(options->events))
		settings.kernel.mm_lock = 0;
	settings.skipped_mm = options->target == TARGET_SYSTEM ? 0 : own_mm;
	TRY(program_open(copy_stack_object, copy_stack_object_end, &settings, sizeof(settings),
			 &object));

	struct bpf_map *outputs = bpf_object__find_map_by_name(object, "outputs");

	bpf_map__set_max_entries(outputs, machine->cpu_count);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "copies"),
				 machine->cpu_count);
	TRY(program_load(object, &program_fd));

	AUTO(free) struct stack_copier *copier = malloc(sizeof(*copier));

	TRY_ALLOC(copier);

	struct recipe_book book = {
		.recipes = mmap(NULL, OPSCOPE_RECIPES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				bpf_object__find_map_fd_by_name(object, "recipes"), 0),
		.word_cost = settings.kernel.word_size == sizeof(uint32_t) ?
				     RECIPE_WORD_COST_32BIT :
				     RECIPE_WORD_COST,
	};

	if (book.recipes == MAP_FAILED)
		return error_os(errno, "cannot map the recipes of our BPF program");
	*copier = (struct stack_copier){ TAKE(object), program_fd, bpf_map__fd(outputs), book };
	*out = TAKE(copier);
	return NULL;
}

void stack_copier_destroy(struct stack_copier *copier)
{
	if (!copier)
		return;
	munmap(copier->book.recipes, OPSCOPE_RECIPES_SIZE);
	bpf_object__close(copier->object);
	free(copier);
}

struct recipe_book stack_copier_recipes(const struct stack_copier *copier)
{
	return copier->book;
}

bool stack_copier_attach(const struct stack_copier *copier, int counter_fd)
{
	return !ioctl(counter_fd, PERF_EVENT_IOC_SET_BPF, copier->program_fd);
}

bool stack_copier_set_output(const struct stack_copier *copier, uint32_t cpu, int output_fd)
{
	return !bpf_map_update_elem(copier->outputs_fd, &cpu, &output_fd, BPF_ANY);
}
