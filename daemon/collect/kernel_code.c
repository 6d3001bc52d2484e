// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/kernel_code.h"

#include "daemon/collect/module_history.h"
#include "daemon/collect/origin.h"
#include "daemon/runtime_dir.h"
#include "lib/base/text.h"
#include "lib/image/layout.h"

/* Reading kallsyms takes about 0.1 s, and generated code can change all the time. */
#define GENERATED_CODE_INTERVAL (10 * NSEC_PER_SEC)
#define LOAD_TRIES 3
#define MODULE_AREA_32 (16 << 20)

static const struct {
	const char *name;
	enum kernel_role role;
} roles[] = {
	{ "do_exit", ROLE_ENDS_CONTEXT },
	{ "begin_new_exec", ROLE_ENDS_CONTEXT },
	{ "flush_old_exec", ROLE_ENDS_CONTEXT }, /* its name before Linux 5.8 */
	{ "load_elf_binary", ROLE_LOADS_PROGRAM },
	{ "bprm_execve", ROLE_LOADS_PROGRAM },
	{ "do_execveat_common", ROLE_LOADS_PROGRAM },
	{ "__irq_svc", ROLE_INTERRUPTS },
	{ "__dabt_svc", ROLE_INTERRUPTS },
	{ "svc_preempt", ROLE_INTERRUPTS },
	{ "el1h_64_irq", ROLE_INTERRUPTS },
	{ "el1h_64_sync", ROLE_INTERRUPTS },
	{ "el1_irq", ROLE_INTERRUPTS }, /* its name before Linux 5.14 */
	{ "asm_common_interrupt", ROLE_INTERRUPTS },
	{ "asm_exc_page_fault", ROLE_INTERRUPTS },
};

static uint32_t role_of(const char *name)
{
	/* The compiler adds suffixes such as .isra.0. */
	size_t length = strcspn(name, ".");

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!strncmp(name, roles[i].name, length) && !roles[i].name[length])
			return roles[i].role;
	return text_starts_with(name, "asm_sysvec_") ? ROLE_INTERRUPTS : 0;
}

static struct error *load(struct kernel_code *kernel)
{
	const char *cache_dir = kernel->current ? NULL : RUNTIME_DIR;
	uint64_t signature, next_signature = kallsyms_modules_signature("");
	struct kallsyms *table = NULL;
	int tries = 0;

	/* A module that comes while the list is read is in one file and not in the other. */
	do {
		signature = next_signature;
		kallsyms_destroy(table);
		TRY(kallsyms_load("", cache_dir, &kernel->about, &table));
		kernel->checked_at = clock_ns(CLOCK_MONOTONIC);
		next_signature = kallsyms_modules_signature("");
	} while (next_signature != signature && ++tries < LOAD_TRIES);
	kallsyms_destroy(kernel->previous);
	kernel->previous = kernel->current;
	kernel->current = table;
	kernel->signature = signature;
	kernel->loaded_at = kernel->checked_at;
	kernel->is_stale = false;
	return NULL;
}

static bool vmlinux_function_at(struct recorded_image *self, uint64_t offset, bool thumb UNUSED,
				struct image_symbol *function)
{
	struct kernel_code *kernel = container_of(self, struct kernel_code, from_vmlinux);

	if (!image_symbol_at(kernel->vmlinux, kernel->vmlinux_start + offset, function))
		return false;
	function->start -= kernel->vmlinux_start;
	return true;
}

static bool is_running_kernel(const struct kernel_code *kernel, struct image *vmlinux)
{
	const struct session_image *running = &kernel->current->images.items[0]->recorded.about;
	const struct image_id *id = image_id(vmlinux);

	return !running->id_size ||
	       (id->size == running->id_size && !memcmp(id->bytes, running->id, id->size));
}

static struct error *open_vmlinux(struct kernel_code *kernel,
				  const struct recording_options *options)
{
	AUTO(image_close) struct image *vmlinux = NULL;
	struct error *err = image_open(options->vmlinux, &vmlinux);

	if (err) {
		notify_error(options->notifier,
			     error_hint(err, "kernel names will come from kallsyms"));
		return NULL;
	}
	if (!is_running_kernel(kernel, vmlinux)) {
		notify(options->notifier,
		       "%s is not the running kernel, by its build ID; kernel names will come from kallsyms",
		       options->vmlinux);
		return NULL;
	}

	const struct elf_section *text = elf_section_named(image_file(vmlinux), ".text");

	if (kernel->current->symbols.count || !text ||
	    !image_arch(vmlinux)->kernel.runs_where_linked)
		return NULL;
	TRY_ALLOC(recorded_image_init(&kernel->from_vmlinux,
				      &kernel->current->images.items[0]->recorded.about));
	kernel->from_vmlinux.function_at = vmlinux_function_at;
	kernel->vmlinux_start = text->address;
	kernel->vmlinux_size = text->size;
	kernel->vmlinux = TAKE(vmlinux);
	return NULL;
}

static bool samples_kernel(const struct event_set *events)
{
	for (uint32_t i = 0; i < events->count; i++)
		if (events->events[i].kernel)
			return true;
	return false;
}

struct error *kernel_code_open_running(struct kernel_code *kernel,
				       const struct recording_options *options)
{
	if (!samples_kernel(options->events))
		return NULL;
	TRY(load(kernel));
	return options->vmlinux ? open_vmlinux(kernel, options) : NULL;
}

struct error *kernel_code_init(struct kernel_code *kernel, const struct recording_options *options,
			       struct origin *origin)
{
	uint16_t machine = options->machine->kernel_machine;
	struct session_image unknown = {
		.path = "/no-vmlinux",
		.kind = IMAGE_UNKNOWN_KERNEL,
		.elf_machine = machine,
	};

	*kernel = (struct kernel_code){
		.origin = origin,
		.saver = { .choice = options->kernel_code, .read = origin->read_kernel_text },
		.about = { .path = options->vmlinux ?: "/proc/kallsyms",
			   .kind = IMAGE_KERNEL,
			   .elf_machine = machine },
	};
	TRY_ALLOC(recorded_image_init(&kernel->unknown, &unknown));
	return origin->open_kernel ? origin->open_kernel(kernel, options) : NULL;
}

void kernel_code_free(struct kernel_code *kernel)
{
	recorded_image_free(&kernel->unknown);
	recorded_image_free(&kernel->from_vmlinux);
	code_saver_free(&kernel->saver);
	image_close(kernel->vmlinux);
	kallsyms_destroy(kernel->current);
	kallsyms_destroy(kernel->previous);
	u64_map_free(&kernel->frames);
}

bool kernel_code_has_names(const struct kernel_code *kernel)
{
	return kernel->vmlinux || (kernel->current && kernel->current->symbols.count);
}

/*
 * On 32-bit ARM, perf_event's chains may end in any word, which is not worth reading kallsyms for.
 * Generated code lies among the modules there, just below the kernel.
 */
static bool may_be_uncached_code(const struct kallsyms *table, uint64_t address)
{
	uint64_t kernel_start = table->images.items[0]->base & -(uint64_t)MODULE_AREA_32;

	return table->is_from_cache &&
	       (table->arch->word_size != 4 || kernel_start - 1 - address < MODULE_AREA_32);
}

/* Makes sure that the modules were looked at after `time`. */
static void catch_up(struct kernel_code *kernel, uint64_t time, uint64_t address)
{
	if (time <= kernel->checked_at)
		return;
	kernel->checked_at = clock_ns(CLOCK_MONOTONIC);

	bool may_be_generated = !kallsyms_find(kernel->current, address) &&
				(may_be_uncached_code(kernel->current, address) ||
				 (kernel->is_stale && kernel->checked_at - kernel->loaded_at >
							      GENERATED_CODE_INTERVAL));

	/* Without memory for a new table the old one serves, and new code is unknown. */
	if (may_be_generated || kallsyms_modules_signature("") != kernel->signature)
		error_free(load(kernel));
}

bool kernel_code_is_one_function(const struct kernel_code *kernel, uint64_t a, uint64_t b)
{
	const struct kernel_symbol *symbol =
		kernel->current ? kallsyms_find(kernel->current, a) : NULL;

	return symbol && symbol == kallsyms_find(kernel->current, b);
}

bool kernel_code_returns_elsewhere(const struct kernel_code *kernel, uint64_t pc, uint64_t link)
{
	const struct kallsyms *table = kernel->current;
	const struct kernel_symbol *caller = table ? kallsyms_find(table, link) : NULL;

	/* The caller's module may have gone since. */
	if (!caller && kernel->previous) {
		table = kernel->previous;
		caller = kallsyms_find(table, link);
	}
	/* The start of a function is a pointer to it. */
	return caller && link != caller->address && caller != kallsyms_find(table, pc);
}

static struct kernel_image *find_module(struct kernel_code *kernel, uint64_t time, uint64_t address)
{
	catch_up(kernel, time, address);
	if (kernel->previous && time < kernel->loaded_at)
		return module_between(kernel->previous, kernel->current, address);
	return kallsyms_image_at(kernel->current, address);
}

struct kernel_place kernel_code_find_running(struct kernel_code *kernel, uint64_t time,
					     uint64_t address)
{
	const struct kernel_symbol *symbol =
		kernel->current ? kallsyms_find(kernel->current, address) : NULL;
	struct kernel_image *image = NULL;

	if (symbol && !symbol->image) {
		image = kernel->current->images.items[0];
		return (struct kernel_place){ &image->recorded, image->base,
					      kallsyms_name(kernel->current, symbol), true };
	}
	if (kernel->current && kernel->current->symbols.count)
		image = find_module(kernel, time, address);
	if (image)
		return (struct kernel_place){ .image = &image->recorded, .base = image->base };
	if (address - kernel->vmlinux_start < kernel->vmlinux_size)
		return (struct kernel_place){ .image = &kernel->from_vmlinux,
					      .base = kernel->vmlinux_start };
	return (struct kernel_place){};
}

static struct kernel_frame add_frame(struct kernel_code *kernel, struct output *output,
				     uint64_t time, uint64_t address, uint8_t flags)
{
	struct kernel_place place = kernel->origin->find_kernel_code(kernel, time, address);
	struct kernel_frame frame = {
		.id = recorded_image_frame(place.image ?: &kernel->unknown, output,
					   place.image ? address - place.base : 0, flags),
		.roles = place.function ? role_of(place.function) : 0,
	};

	if (place.is_lasting)
		output->out_of_memory |= !u64_map_set(&kernel->frames, frame_key(address, flags),
						      pair_key(frame.roles, frame.id));
	return frame;
}

struct kernel_frame kernel_code_frame(struct kernel_code *kernel, struct output *output,
				      uint64_t time, uint64_t address, uint8_t flags)
{
	if (unlikely(kernel->frames_segment != output->segment)) {
		kernel->frames_segment = output->segment;
		u64_map_free(&kernel->frames);
	}

	uint64_t known = u64_map_get(&kernel->frames, frame_key(address, flags));

	if (likely(known))
		return (struct kernel_frame){ .id = known, .roles = known >> 32 };
	return add_frame(kernel, output, time, address, flags);
}

void kernel_code_forget_before(struct kernel_code *kernel, uint64_t time)
{
	if (time > kernel->loaded_at)
		kallsyms_destroy(TAKE(kernel->previous));
}
