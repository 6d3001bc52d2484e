// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/kallsyms.h"

#include <inttypes.h>

#include "daemon/collect/kallsyms_cache.h"
#include "lib/base/file.h"
#include "lib/base/intern.h"
#include "lib/base/text.h"
#include "lib/image/elf_file.h"

#define IMAGES_MAX 1024
#define SYMBOL_SIZE_MAX ((1 << 22) - 1)
/* For the last function of a stretch of code whose end nothing gives. */
#define UNBOUNDED_SIZE 4096
#define NOT_CODE UINT32_MAX

struct module_line {
	char name[64], state[16];
	uint64_t size, base;
};

static FILE *open_proc(const char *root, const char *name)
{
	AUTO(free) char *path = text_printf("%s/proc/%s", root, name);

	return path ? fopen(path, "re") : NULL;
}

static bool read_module(FILE *modules, struct module_line *module)
{
	*module = (struct module_line){ 0 };
	return modules && fscanf(modules, "%63s %" SCNu64 " %*s %*s %15s %" SCNx64 "%*[^\n]",
				 module->name, &module->size, module->state, &module->base) == 4;
}

uint64_t kallsyms_modules_signature(const char *root)
{
	AUTO(fclose) FILE *modules = open_proc(root, "modules");
	struct module_line module;
	uint64_t signature = 0;

	while (read_module(modules, &module))
		signature += hash_bytes(&module, sizeof(module));
	return signature;
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, uint64_t address)
{
	size_t after = vec_upper_bound(&table->symbols, address, address);
	const struct kernel_symbol *symbol = after ? &table->symbols.items[after - 1] : NULL;

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

static bool function_at(struct recorded_image *self, uint64_t offset, bool thumb UNUSED,
			struct image_symbol *function)
{
	const struct kernel_image *image = container_of(self, struct kernel_image, recorded);
	const struct kernel_symbol *symbol = kallsyms_find(image->table, image->base + offset);

	if (symbol)
		*function = (struct image_symbol){
			.name = kallsyms_name(image->table, symbol),
			.start = symbol->address - image->base,
			.size = symbol->size,
		};
	return symbol;
}

static void read_build_id(const char *root, struct session_image *about)
{
	AUTO(free)
	char *path =
		about->kind == IMAGE_KERNEL ?
			text_printf("%s/sys/kernel/notes", root) :
			text_printf("%s/sys/module/%s/notes/.note.gnu.build-id", root, about->path);
	AUTO(free) char *notes = NULL;
	struct image_id id = { 0 };
	size_t size = 0;

	if (path)
		error_free(file_read(path, 65536, &notes, &size));
	if (notes && elf_notes_build_id(reader_over(notes, size), &id))
		session_image_set_id(about, &id);
}

static struct error *add_image(struct kallsyms *table, const char *root, struct session_image about,
			       uint64_t base, uint64_t size)
{
	AUTO(free) struct kernel_image *image = malloc(sizeof(*image));

	if (root)
		read_build_id(root, &about);
	TRY_ALLOC(image && vec_reserve(&table->images, table->images.count + 1));
	*image = (struct kernel_image){ .table = table, .base = base, .size = size };
	TRY_ALLOC(recorded_image_init(&image->recorded, &about));
	image->recorded.function_at = function_at;
	table->images.items[table->images.count++] = TAKE(image);
	return NULL;
}

static struct error *add_module(struct kallsyms *table, const char *root, const char *name,
				uint64_t base, uint64_t size)
{
	struct session_image about = {
		.path = name,
		.kind = IMAGE_MODULE,
		.elf_machine = table->images.items[0]->recorded.about.elf_machine,
	};

	return table->images.count < IMAGES_MAX ? add_image(table, root, about, base, size) : NULL;
}

/* Symbols come module by module, so the search starts from the last one found. */
static size_t find_module(const struct kallsyms *table, const char *name, size_t last)
{
	for (size_t step = 0; step < table->images.count; step++) {
		size_t i = (last + step) % table->images.count;

		if (i && !strcmp(table->images.items[i]->recorded.about.path, name))
			return i;
	}
	return 0;
}

struct loading {
	struct kallsyms *table;
	const char *root;
	size_t module;
	bool is_sorted, is_hidden;
	const char *cache_dir; /* NULL once it has been tried */
	struct kallsyms_key key;
};

/* `label` is "[NAME]": a module, or generated code such as [bpf], which keeps its brackets. */
static struct error *switch_module(struct loading *loading, char *label, uint64_t address)
{
	struct kallsyms *table = loading->table;
	size_t length = strlen(label);
	size_t module = find_module(table, label, loading->module);

	if (!module && length > 2) {
		label[length - 1] = '\0';
		module = find_module(table, label + 1, loading->module);
		label[length - 1] = ']';
	}
	if (!module) {
		TRY(add_module(table, loading->root, label, address, 0));
		module = find_module(table, label, 0);
		/* A copy of the list comes without sysfs. */
		table->images.items[module]->has_unplaced_stubs =
			module && !loading->root && strcmp(label, "[bpf]") != 0 &&
			!text_starts_with(label, "[__builtin");
	}
	loading->module = module;
	return NULL;
}

/* Mapping symbols, local labels, and the padding that x86 has before each function. */
static bool names_nothing(const char *name)
{
	return name[0] == '$' || (name[0] == '.' && name[1] == 'L') ||
	       (name[0] == '_' && text_starts_with(name, "__pfx_"));
}

/* strtoull() alone would take a tenth of a short recording's time. */
static uint64_t parse_address(char **text)
{
	uint64_t address = 0;
	char *at = *text;

	for (; *at > ' '; at++)
		address = address << 4 | ((*at & 0xf) + 9 * (*at >> 6 & 1));
	*text = at;
	return address;
}

/* `size` counts the NUL. */
static struct error *add_name(struct kallsyms *table, struct kernel_symbol *symbol,
			      const char *name, size_t size)
{
	TRY_ALLOC(vec_reserve(&table->names, table->names.count + size));
	symbol->name = table->names.count;
	memcpy(table->names.items + symbol->name, name, size);
	table->names.count += size;
	return NULL;
}

/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and "[MODULE]". It has a NUL at `end`. */
static struct error *add_line(struct loading *loading, char *line, const char *end)
{
	struct kallsyms *table = loading->table;
	struct kernel_image *kernel = table->images.items[0];
	struct kernel_symbol symbol = { .address = parse_address(&line), .name = NOT_CODE };

	if (end - line < 4 || names_nothing(line + 3))
		return NULL;

	bool is_code = (line[1] | ' ') == 't' || (line[1] | ' ') == 'w';
	char *name = line + 3, *label = end[-1] == ']' ? strchr(name, '\t') : NULL;
	size_t size = (label ?: end) - name + 1;

	if (label)
		*label++ = '\0';
	/* Hidden addresses read as 0, and so would all the rest. */
	if (!symbol.address) {
		loading->is_hidden |= !strcmp(name, "_stext");
		return NULL;
	}
	/* A Thumb-2 kernel's modules have the Thumb bit in their addresses. */
	if (table->arch->thumb_bit) {
		table->is_thumb |= is_code && symbol.address & 1;
		symbol.address &= ~UINT64_C(1);
	}
	if (label && *label == '[') {
		TRY(switch_module(loading, label, symbol.address));
		if (!loading->module)
			return NULL;
		symbol.image = loading->module;
	} else if (name[0] == '_' && !strcmp(name, "_stext")) {
		kernel->base = symbol.address;
	} else if (name[0] == '_' && !strcmp(name, "_text")) {
		table->text = symbol.address;
	} else if (name[0] == '_' && !strcmp(name, "_etext")) {
		kernel->size = symbol.address - kernel->base;
		is_code = false;
	} else if (kernel->size) {
		return NULL; /* data, or code that was freed after boot */
	}
	if (is_code)
		TRY(add_name(table, &symbol, name, size));
	if (table->symbols.count && vec_last(&table->symbols)->address > symbol.address)
		loading->is_sorted = false;
	TRY_ALLOC(vec_push(&table->symbols, symbol));
	return NULL;
}

static struct error *add_lines(struct loading *loading, FILE *symbols)
{
	char text[16384];
	size_t kept = 0;

	for (size_t got;
	     !loading->is_hidden && (got = fread(text + kept, 1, sizeof(text) - kept, symbols));) {
		char *line = text, *limit = text + kept + got;

		for (char *end; (end = memchr(line, '\n', limit - line)); line = end + 1) {
			*end = '\0';
			TRY(add_line(loading, line, end));
		}
		/* The kernel's base is near the top, and is all that the cache lacks. */
		if (loading->cache_dir && loading->table->images.items[0]->base &&
		    kallsyms_cache_read(TAKE(loading->cache_dir), &loading->key, loading->table))
			break;
		kept = limit - line;
		memmove(text, line, kept);
	}
	return NULL;
}

/*
 * On ARM, a module reaches far functions through stubs that the kernel puts behind its code. They
 * have no symbol, and would count as part of its last function.
 */
static struct error *add_module_stubs(struct loading *loading)
{
	struct kallsyms *table = loading->table;

	for (size_t i = 1; i < table->images.count; i++) {
		struct kernel_image *module = table->images.items[i];
		struct kernel_symbol symbol = { .image = i };
		AUTO(free)
		char *path = text_printf("%s/sys/module/%s/sections/.plt", loading->root,
					 module->recorded.about.path);
		char text[32];

		TRY_ALLOC(path);
		/* Anyone sees that the file is there, but only root gets the address. */
		if (file_read_line(text, sizeof(text), "%s", path))
			symbol.address = strtoull(text, NULL, 16);
		if (symbol.address - module->base >= module->size) {
			module->has_unplaced_stubs = !access(path, F_OK);
			continue;
		}
		TRY(add_name(table, &symbol, STUBS_NAME, sizeof(STUBS_NAME)));
		TRY_ALLOC(vec_push(&table->symbols, symbol));
		loading->is_sorted = false;
	}
	return NULL;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct kernel_symbol *x = a, *y = b;

	return COMPARE(x->address, y->address) ?: COMPARE(x->name, y->name);
}

/* Labels of the linker's mark where a section starts or ends, and name no function. */
static bool is_label(const char *name)
{
	return !strcmp(name, "_stext") || !strcmp(name, "_text") ||
	       (text_starts_with(name, "__") &&
		(text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end")));
}

/* Of aliases, the first is what the kernel itself prints. */
static bool is_better(const struct kallsyms *table, const struct kernel_symbol *symbol,
		      const struct kernel_symbol *earlier)
{
	return symbol->name != NOT_CODE &&
	       (earlier->name == NOT_CODE || is_label(kallsyms_name(table, earlier)));
}

static uint64_t code_end(const struct kallsyms *table, const struct kernel_symbol *symbol)
{
	const struct kernel_image *image = table->images.items[symbol->image];

	if (symbol->address - image->base < image->size)
		return image->base + image->size;
	return symbol->image ? symbol->address + UNBOUNDED_SIZE : symbol->address;
}

/* Keeps one function for each address, and ends it at the next symbol. */
static void keep_functions(struct kallsyms *table)
{
	struct kernel_symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, kept = 0;

	for (size_t i = 0; i < count;) {
		struct kernel_symbol best = symbols[i];

		while (++i < count && symbols[i].address == best.address)
			if (is_better(table, &symbols[i], &best))
				best = symbols[i];

		uint64_t end =
			MIN(code_end(table, &best), i < count ? symbols[i].address : UINT64_MAX);

		best.size = MIN(end - best.address, SYMBOL_SIZE_MAX);
		if (best.name != NOT_CODE && best.size)
			symbols[kept++] = best;
	}
	table->symbols.count = kept;
}

static bool may_call_far(const struct kallsyms *table, const struct kernel_symbol *symbol)
{
	uint32_t reach = table->arch->kernel.call_reach;
	uint64_t farthest = MAX(symbol->address - table->symbols.items[0].address,
				vec_last(&table->symbols)->address - symbol->address);

	return reach && farthest << table->is_thumb > reach;
}

/* Nothing then tells where a module's last function ends and its stubs begin. */
static struct error *name_unplaced_stubs(struct kallsyms *table)
{
	for (size_t i = table->symbols.count; i--;) {
		struct kernel_symbol *symbol = &table->symbols.items[i];
		struct kernel_image *module = table->images.items[symbol->image];

		/* Its start-up code lies elsewhere. */
		if (!module->has_unplaced_stubs ||
		    (module->size && symbol->address - module->base >= module->size))
			continue;
		module->has_unplaced_stubs = false;
		if (!may_call_far(table, symbol))
			continue;

		AUTO(free)
		char *name = text_printf("%s" NAME_OR STUBS_NAME, kallsyms_name(table, symbol));

		TRY_ALLOC(name);
		TRY(add_name(table, symbol, name, strlen(name) + 1));
	}
	return NULL;
}

static struct error *load(const char *root, const char *cache_dir, FILE *symbols,
			  const struct session_image *kernel, struct kallsyms **out)
{
	AUTO(kallsyms_destroy) struct kallsyms *table = calloc(1, sizeof(*table));
	AUTO(fclose) FILE *modules = root ? open_proc(root, "modules") : NULL;
	struct loading loading = { .table = table, .root = root, .is_sorted = true };

	TRY_ALLOC(table);
	table->arch = arch_for_machine(kernel->elf_machine);
	TRY(add_image(table, root, *kernel, 0, 0));
	for (struct module_line module; read_module(modules, &module);)
		TRY(add_module(table, root, module.name, module.base, module.size));
	if (cache_dir && !kallsyms_cache_key(table, &loading.key))
		cache_dir = NULL;
	loading.cache_dir = cache_dir;
	if (symbols) {
		/* /proc claims blocks of 1 KiB, and stdio would read it so. */
		setvbuf(symbols, NULL, _IONBF, 0);
		TRY(add_lines(&loading, symbols));
	}
	if (!table->is_from_cache) {
		if (root && table->symbols.count)
			TRY(add_module_stubs(&loading));
		if (!loading.is_sorted)
			vec_sort(&table->symbols, compare_symbols);
		keep_functions(table);
		TRY(name_unplaced_stubs(table));
		if (cache_dir)
			kallsyms_cache_write(cache_dir, &loading.key, table);
	}
	*out = TAKE(table);
	return NULL;
}

struct error *kallsyms_load(const char *root, const char *cache_dir,
			    const struct session_image *kernel, struct kallsyms **out)
{
	AUTO(fclose) FILE *symbols = open_proc(root, "kallsyms");

	return load(root, cache_dir, symbols, kernel, out);
}

struct error *kallsyms_read(FILE *symbols, uint16_t elf_machine, struct kallsyms **out)
{
	return load(NULL, NULL, symbols,
		    &(struct session_image){
			    .path = "", .kind = IMAGE_KERNEL, .elf_machine = elf_machine },
		    out);
}

void kallsyms_destroy(struct kallsyms *table)
{
	if (!table)
		return;
	vec_for_each(image, &table->images) {
		recorded_image_free(&(*image)->recorded);
		free(*image);
	}
	vec_free(&table->images);
	vec_free(&table->symbols);
	vec_free(&table->names);
	free(table);
}
