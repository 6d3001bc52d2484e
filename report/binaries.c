// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/binaries.h"

#include <elfutils/libdw.h>

#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/base/text.h"

struct binary {
	struct image *image; /* NULL if no file matches */
	const char *path;
	bool is_explained; /* the user knows why there is no image */
	bool has_tried_dwarf;
	int dwarf_fd;
	Dwarf *dwarf;
};

struct binaries {
	const struct binary_search *search;
	const char *archive;
	const struct notifier *notifier;
	struct u64_map by_image;
	struct arena arena;
};

struct error *binaries_create(const struct binary_search *search, const char *archive,
			      const struct notifier *notifier, struct binaries **out)
{
	struct binaries *binaries = malloc(sizeof(*binaries));

	TRY_ALLOC(binaries);
	*binaries = (struct binaries){ .search = search, .archive = archive, .notifier = notifier };
	*out = binaries;
	return NULL;
}

void binaries_destroy(struct binaries *binaries)
{
	if (!binaries)
		return;
	u64_map_for_each(entry, &binaries->by_image) {
		struct binary *binary = (void *)(uintptr_t)entry->value;

		image_close(binary->image);
		dwarf_end(binary->dwarf);
		close_auto(&binary->dwarf_fd);
	}
	u64_map_free(&binaries->by_image);
	arena_free(&binaries->arena);
	free(binaries);
}

static void try_path(struct binaries *binaries, const struct session_image *recorded,
		     struct binary *binary, const char *directory, const char *name)
{
	if (binary->image)
		return;

	const char *path = arena_printf(&binaries->arena, "%s%s%s", directory,
					name[0] == '/' ? "" : "/", name);
	AUTO(image_close) struct image *image = NULL;
	AUTO(error_free) struct error *err = path ? image_open(path, &image) : error_no_memory();

	if (err)
		return;

	const struct image_id *id = image_id(image);

	if (id->size == recorded->id_size && !memcmp(id->bytes, recorded->id, id->size)) {
		binary->image = TAKE(image);
		binary->path = path;
		return;
	}
	notify(binaries->notifier,
	       "warning: %s is not the build that was profiled, and is not used.", path);
	binary->is_explained = true;
}

static struct binary *find(struct binaries *binaries, const struct session_image *image)
{
	struct binary *binary = u64_map_get_pointer(&binaries->by_image, (uintptr_t)image);

	if (binary)
		return binary;
	binary = arena_alloc(&binaries->arena, sizeof(*binary));
	if (!binary || !u64_map_set(&binaries->by_image, (uintptr_t)image, (uintptr_t)binary))
		return NULL;
	binary->dwarf_fd = -1;
	if (image->kind != IMAGE_FILE || !image->id_size || image->flags & IMAGE_UNREAD) {
		binary->is_explained = true;
		return binary;
	}
	if (binaries->archive)
		try_path(binaries, image, binary, binaries->archive, image->path);
	vec_for_each(root, &binaries->search->roots)
		try_path(binaries, image, binary, *root, image->path);
	vec_for_each(directory, &binaries->search->image_paths)
		try_path(binaries, image, binary, *directory, text_base_name(image->path));
	try_path(binaries, image, binary, "", image->path);
	return binary;
}

struct image *binaries_open(struct binaries *binaries, const struct session_image *image)
{
	struct binary *binary = find(binaries, image);

	if (!binary)
		return NULL;
	if (!binary->image && !binary->is_explained)
		notify(binaries->notifier, "warning: %s could not be found.", image->path);
	binary->is_explained = true;
	return binary->image;
}

bool binaries_symbol_at(struct binaries *binaries, const struct session_image *image,
			uint64_t address, struct image_symbol *symbol)
{
	struct binary *binary = find(binaries, image);

	return binary && binary->image && image_symbol_at(binary->image, address, symbol);
}

struct source_line binaries_line_at(struct binaries *binaries, const struct session_image *image,
				    uint64_t address)
{
	if (!binaries_open(binaries, image))
		return (struct source_line){};

	struct binary *binary = find(binaries, image);
	Dwarf_Die unit;
	int number = 0;

	if (!binary->has_tried_dwarf) {
		binary->has_tried_dwarf = true;
		error_free(file_open_regular(binary->path, 0, &binary->dwarf_fd));
		binary->dwarf = dwarf_begin(binary->dwarf_fd, DWARF_C_READ);
	}
	if (!dwarf_addrdie(binary->dwarf, address, &unit))
		return (struct source_line){};

	Dwarf_Line *line = dwarf_getsrc_die(&unit, address);

	dwarf_lineno(line, &number);
	return (struct source_line){ dwarf_linesrc(line, NULL, NULL), number };
}
