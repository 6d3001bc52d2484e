/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's code as /proc/kallsyms and /proc/modules list it at one moment. */
#pragma once

#include "daemon/collect/recorded_image.h"
#include "lib/base/vec.h"

#define STUBS_NAME "[plt]" /* a module's, for far calls */

struct kernel_symbol {
	uint64_t address;
	uint32_t name; /* an offset in `names` */
	uint32_t size : 22;
	uint32_t image : 10; /* an index in `images` */
};

struct kernel_image {
	struct recorded_image recorded;
	struct kallsyms *table;
	uint64_t base, size;	 /* the size is 0 for code that is no module, such as [bpf] */
	bool has_unplaced_stubs; /* while loading */
};

struct kallsyms {
	const struct arch *arch;
	VEC(struct kernel_symbol) symbols; /* functions, by address */
	VEC(char) names;
	VEC(struct kernel_image *) images; /* the first is the kernel itself */
	uint64_t text;			   /* the address of _text, or 0 */
	bool is_thumb;			   /* while loading */
	bool is_from_cache;		   /* and so lacks generated code */
};

/*
 * Reads `root`/proc and `root`/sys; `root` is "" for this machine. Where addresses are hidden the
 * table is empty. `kernel` describes the kernel's own image. `cache_dir` may be NULL.
 */
struct error *kallsyms_load(const char *root, const char *cache_dir,
			    const struct session_image *kernel, struct kallsyms **out);
/* From a copy of /proc/kallsyms alone. A module's image is then named "[NAME]". */
struct error *kallsyms_read(FILE *symbols, uint16_t elf_machine, struct kallsyms **out);
void kallsyms_destroy(struct kallsyms *table); /* accepts NULL */
DEFINE_AUTO(struct kallsyms *, kallsyms_destroy)

/* The function that holds run-time `address`, or NULL. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, uint64_t address);

static inline struct kernel_image *kallsyms_image_at(const struct kallsyms *table, uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_find(table, address);

	return symbol ? table->images.items[symbol->image] : NULL;
}

static inline const char *kallsyms_name(const struct kallsyms *table,
					const struct kernel_symbol *symbol)
{
	return table->names.items + symbol->name;
}

/* Changes when a module is loaded or unloaded, or has finished starting. */
uint64_t kallsyms_modules_signature(const char *root);
