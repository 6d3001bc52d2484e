// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/kernel.h"

#include <errno.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/image/elf_file.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define OWN_KALLSYMS "/proc/kallsyms"
#define MODULE_NAME_MAX 64
#define PAGE_SIZE_MIN 4096

/* What the recording says of the kernel: its identity, and where one of its symbols was. */
struct anchor {
	struct image_id id;
	const char *symbol;
	uint64_t address; /* 0 if it was hidden */
};

/* A table of another boot may have the module at another place, or another one here. */
static bool is_of_module(const struct kernel_symbol *symbol, const struct kernel_region *region)
{
	const struct kallsyms *table = region->kernel->kallsyms;
	const char *label = table->images.items[symbol->image]->recorded.about.path;
	const char *name = region->recorded.about.path;

	if (region->kernel->shift || *label != '[' || !text_starts_with(label + 1, name) ||
	    label[1 + strlen(name)] != ']')
		return false;
	while (symbol > table->symbols.items && symbol[-1].image == symbol->image)
		symbol--;
	return symbol->address - region->start < PAGE_SIZE_MIN;
}

static bool find_in_kallsyms(const struct kernel_region *region, uint64_t address,
			     struct image_symbol *function)
{
	const struct kallsyms *table = region->kernel->kallsyms;
	const struct kernel_symbol *symbol = table ? kallsyms_find(table, address) : NULL;

	if (!symbol ||
	    (region->recorded.about.kind == IMAGE_KERNEL ? symbol->image :
							   !is_of_module(symbol, region)))
		return false;
	*function = (struct image_symbol){ kallsyms_name(table, symbol), symbol->address,
					   symbol->size };
	return true;
}

static bool function_at(struct recorded_image *self, uint64_t offset, bool thumb UNUSED,
			struct image_symbol *function)
{
	const struct kernel_region *region = container_of(self, struct kernel_region, recorded);
	const struct import_kernel *kernel = region->kernel;
	uint64_t address = region->base + offset + kernel->shift;
	bool is_found = kernel->vmlinux && self->about.kind == IMAGE_KERNEL ?
				image_symbol_at(kernel->vmlinux, address, function) :
				find_in_kallsyms(region, address, function);

	if (!is_found) {
		address = region->base + offset + region->symbols_shift;
		is_found = symbol_list_find(region->symbols, address, function);
	}
	if (is_found)
		function->start += offset - address;
	return is_found;
}

/* Keeps the table at `path` if it has the anchor, and sets *stext as it was in the recording. */
static struct error *use_kallsyms(struct import_kernel *kernel, const char *path,
				  const struct anchor *anchor, uint64_t *stext)
{
	AUTO(fclose) FILE *text = fopen(path, "re");
	AUTO(kallsyms_destroy) struct kallsyms *table = NULL;

	if (!text)
		return error_os(errno, "cannot open %s", path);
	TRY(kallsyms_read(text, kernel->elf_machine, &table));

	uint64_t start = table->images.items[0]->base;
	uint64_t listed = strcmp(anchor->symbol, "_text") ? start : table->text;

	if (!start || !listed)
		return error_hint(error_new("%s does not give the kernel's addresses", path),
				  "copy /proc/kallsyms as root");
	kernel->shift = anchor->address ? listed - anchor->address : 0;
	kernel->kallsyms = TAKE(table);
	*stext = start - kernel->shift;
	return NULL;
}

/* Takes `vmlinux`, which may be NULL. */
static bool use_vmlinux(struct import_kernel *kernel, struct image *vmlinux,
			const struct anchor *anchor, uint64_t *stext)
{
	uint64_t start, linked;

	if (!vmlinux || !anchor->address || !image_find_symbol(vmlinux, "_stext", 0, &start) ||
	    !image_find_symbol(vmlinux, anchor->symbol, 0, &linked)) {
		image_close(vmlinux);
		return false;
	}
	kernel->vmlinux = vmlinux;
	kernel->shift = linked - anchor->address;
	*stext = start - kernel->shift;
	return true;
}

static struct error *use_given_vmlinux(struct import_kernel *kernel, struct import_files *files,
				       struct anchor *anchor, uint64_t *stext)
{
	const char *path = files->options->vmlinux;
	AUTO(image_close) struct image *vmlinux = NULL;

	TRY(image_open(path, &vmlinux));
	if (anchor->id.size && !image_id_equal(image_id(vmlinux), &anchor->id))
		return error_hint(error_new("%s is not the kernel that was profiled", path),
				  "give the one with build ID %s", image_id_text(&anchor->id).hex);
	if (!anchor->id.size && !files->unverified.count++)
		files->unverified.first = path;
	anchor->id = *image_id(vmlinux);
	if (!use_vmlinux(kernel, TAKE(vmlinux), anchor, stext))
		return error_hint(
			error_new("cannot tell where %s was in memory", path),
			"it needs its symbols, and a recording made as root; or give --kallsyms");
	return NULL;
}

static bool is_running_kernel(const struct import_files *files, const struct anchor *anchor)
{
	AUTO(free) char *notes = NULL;
	struct image_id id = { 0 };
	size_t size = 0;

	if (!anchor->id.size || !files->options->locator)
		return import_is_of_this_machine(files);
	error_free(file_read("/sys/kernel/notes", 65536, &notes, &size));
	return notes && elf_notes_build_id(reader_over(notes, size), &id) &&
	       image_id_equal(&id, &anchor->id);
}

static struct error *find_names(struct import_kernel *kernel, struct import_files *files,
				struct anchor *anchor, uint64_t *stext)
{
	struct session_image wanted = { .path = OWN_KALLSYMS, .kind = IMAGE_KERNEL };
	AUTO(free) char *cached = import_files_cached(files, &anchor->id, "kallsyms");

	if (files->options->kallsyms)
		return use_kallsyms(kernel, files->options->kallsyms, anchor, stext);
	if (files->options->vmlinux)
		return use_given_vmlinux(kernel, files, anchor, stext);
	if (!anchor->address)
		return NULL;
	if (is_running_kernel(files, anchor))
		error_free(use_kallsyms(kernel, OWN_KALLSYMS, anchor, stext));
	if (!kernel->kallsyms && cached)
		error_free(use_kallsyms(kernel, cached, anchor, stext));
	session_image_set_id(&wanted, &anchor->id);
	if (!kernel->kallsyms && anchor->id.size)
		use_vmlinux(kernel, import_files_open(files, &wanted), anchor, stext);
	return NULL;
}

static struct error *add_region(struct import_kernel *kernel, struct kernel_region region,
				const struct session_image *about, const struct listed_file *listed)
{
	region.kernel = kernel;
	if (listed && listed->symbols.count)
		region.symbols = &listed->symbols;
	TRY_ALLOC(vec_reserve(&kernel->regions, kernel->regions.count + 1) &&
		  recorded_image_init(&region.recorded, about));
	region.recorded.function_at = function_at;
	kernel->regions.items[kernel->regions.count++] = region;
	return NULL;
}

/* `mapping` is named after its anchor: [kernel.kallsyms]_text. */
static struct error *add_kernel(struct import_kernel *kernel, struct import_files *files,
				const struct kernel_mapping *mapping)
{
	const struct listed_file *listed = perf_file_listed(files->file, KERNEL_NAME);
	const struct listed_file *by_mapping = perf_file_listed(files->file, mapping->path);
	const char *symbol = mapping->path + strlen(KERNEL_NAME);
	struct anchor anchor = {
		.symbol = *symbol ? symbol : "_stext",
		.address = *symbol ? mapping->offset : mapping->start,
	};
	uint64_t stext = 0;

	if (by_mapping || listed)
		anchor.id = (by_mapping ?: listed)->id;

	bool has_id = anchor.id.size;

	TRY(find_names(kernel, files, &anchor, &stext));
	kernel->has_names = stext || (listed && listed->symbols.count);
	if (!stext && !strcmp(anchor.symbol, "_stext"))
		stext = anchor.address;
	if (!anchor.address && !kernel->has_names)
		return NULL;

	struct kernel_region region = {
		.start = anchor.address ? mapping->start : stext,
		.size = anchor.address && mapping->size ? mapping->size : UINT64_MAX,
		.base = stext ?: anchor.address,
	};
	struct session_image about = {
		.path = files->options->vmlinux ?: OWN_KALLSYMS,
		.kind = IMAGE_KERNEL,
		.flags = stext ? 0 : IMAGE_UNREAD,
		.elf_machine = files->file->kernel_machine,
	};

	if (kernel->vmlinux && !has_id)
		about.flags |= IMAGE_UNVERIFIED;
	session_image_set_id(&about, &anchor.id);
	return add_region(kernel, region, &about, listed);
}

/* `mapping` is named after its file, or [NAME] where perf found none. */
static struct error *add_module(struct import_kernel *kernel, const struct perf_file *file,
				const struct kernel_mapping *mapping)
{
	const struct listed_file *listed = perf_file_listed(file, mapping->path);
	const char *base_name = text_base_name(mapping->path) +
				(*mapping->path == '[' && !strchr(mapping->path, '/'));
	char name[MODULE_NAME_MAX];
	struct kernel_region region = { .start = mapping->start,
					.size = mapping->size,
					.base = mapping->start };
	struct session_image about = { .path = name,
				       .kind = IMAGE_MODULE,
				       .elf_machine = file->kernel_machine };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(base_name, ".]"), base_name);
	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	if (listed) {
		session_image_set_id(&about, &listed->id);
		region.symbols_shift =
			listed->code_address - mapping->start -
			(listed->code_offset == OFFSET_UNKNOWN ? 0 : listed->code_offset);
	}
	return add_region(kernel, region, &about, listed);
}

struct error *import_kernel_init(struct import_kernel *kernel, struct import_files *files)
{
	struct kernel_mapping own = { .path = KERNEL_NAME };

	kernel->elf_machine = files->file->kernel_machine;
	vec_for_each(mapping, &files->file->kernel_mappings) {
		if (text_starts_with(mapping->path, KERNEL_NAME))
			own = *mapping;
		else if (mapping->start && (*mapping->path == '[' || strstr(mapping->path, ".ko")))
			TRY(add_module(kernel, files->file, mapping));
	}
	TRY(add_kernel(kernel, files, &own));
	TRY_ALLOC(vec_sort_by(&kernel->regions, start));
	return NULL;
}

void import_kernel_free(struct import_kernel *kernel)
{
	vec_for_each(region, &kernel->regions)
		recorded_image_free(&region->recorded);
	vec_free(&kernel->regions);
	kallsyms_destroy(kernel->kallsyms);
	image_close(kernel->vmlinux);
}

struct kernel_place import_kernel_find(struct import_kernel *kernel, uint64_t address)
{
	struct image_symbol function = {};

	kernel->was_hit = true;
	/* An old perf has the kernel reach to the end of memory, past any module. */
	for (size_t i = vec_upper_bound(&kernel->regions, start, address); address && i--;) {
		struct kernel_region *region = &kernel->regions.items[i];

		if (address - region->start >= region->size || address < region->base)
			continue;
		function_at(&region->recorded, address - region->base, false, &function);
		return (struct kernel_place){ &region->recorded, region->base, function.name,
					      true };
	}
	return (struct kernel_place){ .is_lasting = true };
}
