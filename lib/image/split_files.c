// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/split_files.h"

#include <dwarf.h>

#include "lib/image/debug_file.h"
#include "lib/image/layout.h"

struct wanted {
	struct file_search search;
	struct split_files *files;
	struct image *image;
	struct skeleton skeleton;
	struct split_unit *found;
};

static void split_file_close(struct split_file *file)
{
	if (!file)
		return;
	dwarf_file_close(&file->dwarf);
	elf_file_close(file->elf);
	free(file);
}

DEFINE_AUTO(struct split_file *, split_file_close)

static struct error *split_file_open(const struct file_search *search, const char *path,
				     struct split_file **out)
{
	AUTO(split_file_close) struct split_file *file = calloc(1, sizeof(*file));
	AUTO(close) int fd = -1;

	TRY_ALLOC(file);
	TRY(file_search_open(search, path, &fd));
	TRY(elf_file_open(fd, path, &file->elf));
	TRY(dwarf_file_open_split(&file->dwarf, file->elf));
	*out = TAKE(file);
	return NULL;
}

static struct error *consider(struct file_search *search, const char *path)
{
	struct wanted *wanted = container_of(search, struct wanted, search);
	struct split_files *files = wanted->files;

	if (!vec_reserve(&files->files, files->files.count + 1))
		return NULL;

	uint32_t id = intern_string(&files->paths, path);

	if (id > files->files.count && vec_push(&files->files, NULL))
		error_free(split_file_open(search, path, vec_last(&files->files)));

	struct split_file *file = id ? files->files.items[id - 1] : NULL;

	wanted->found = file ? split_unit_open(file->dwarf.sections, &wanted->skeleton) : NULL;
	if (!wanted->found)
		return NULL;
	file->is_used = search->is_over = true;
	file->unit_id =
		reader_left(&file->dwarf.sections[DWARF_CU_INDEX]) ? 0 : wanted->skeleton.id;
	debug_file_add_authors(file->elf, search->locator, image_authors(wanted->image));
	return NULL;
}

static void find(struct wanted *wanted, struct image *image, Dwarf_Die *die)
{
	struct file_search *search = &wanted->search;
	Dwarf_Attribute attribute;

	locate_split_package(search, image_place(image), wanted->skeleton.id);
	if (!elf_file_has_dwarf(image_file(image)) && image_debug_file(image))
		file_search_try(search, "%s.dwp", image_debug_file(image)->path);
	locate_split_object(search, image_place(image),
			    dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute)),
			    split_files_name(die));
}

/* DWARF 5 took over what was an extension of GNU's, under new numbers. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned int name, unsigned int gnu_name,
			       Dwarf_Attribute *attribute)
{
	return dwarf_attr(die, name, attribute) ?: dwarf_attr(die, gnu_name, attribute);
}

const char *split_files_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(either(die, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
}

struct split_unit *split_files_open_unit(struct split_files *files, struct image *image,
					 const struct dwarf_file *main, Dwarf_Die *die)
{
	struct wanted wanted = {
		.search = { .locator = image_locator(image),
			    .authors = *image_authors(image),
			    .consider = consider },
		.files = files,
		.image = image,
	};
	struct skeleton *skeleton = &wanted.skeleton;
	Dwarf_Word addresses = 0, ranges = 0;
	Dwarf_Attribute attribute;

	if (!split_files_name(die) || dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, &skeleton->id,
						    &skeleton->address_size, NULL))
		return NULL;
	dwarf_lowpc(die, &skeleton->base_address);
	dwarf_formudata(either(die, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute), &addresses);
	dwarf_formudata(dwarf_attr(die, DW_AT_GNU_ranges_base, &attribute), &ranges);
	skeleton->addresses = reader_from(main->sections[DWARF_ADDR], addresses);
	skeleton->ranges = reader_from(main->sections[DWARF_RANGES], ranges);
	find(&wanted, image, die);
	return wanted.found;
}

void split_files_free(struct split_files *files)
{
	vec_for_each(file, &files->files)
		split_file_close(*file);
	vec_free(&files->files);
	intern_table_free(&files->paths);
}
