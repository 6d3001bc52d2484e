// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/locate/search.h"

/* Relative to a binary's directory. */
static const char *const places_beside[] = { "", ".debug/" };

static void try_build_id(struct file_search *search, const struct image_id *id)
{
	struct image_id_text text = image_id_text(id);

	if (id->is_code_hash || id->size < 2)
		return;
	vec_for_each(tree, &search->locator->debug_trees) {
		file_search_try(search, "%s/.build-id/%.2s/%s.debug", *tree, text.hex,
				text.hex + 2);
		file_search_try(search, "%s/.build-id/%.2s/%s", *tree, text.hex, text.hex + 2);
	}
}

/* Beside `path` under `tree`. */
static void try_beside(struct file_search *search, const char *tree, const char *path,
		       const char *link)
{
	const char *name = text_base_name(path), *slash = *tree && path[0] != '/' ? "/" : "";
	int length = path_directory_length(path);

	for (size_t i = 0; i < ARRAY_SIZE(places_beside); i++) {
		const char *place = places_beside[i];

		if (*link)
			file_search_try(search, "%s%s%.*s%s%s", tree, slash, length, path, place,
					link);
		file_search_try(search, "%s%s%.*s%s%s.debug", tree, slash, length, path, place,
				name);
		file_search_try(search, "%s%s%.*s%s%s", tree, slash, length, path, place, name);
	}
}

void locate_debug_file(struct file_search *search, const struct located_binary *binary,
		       const char *link)
{
	try_build_id(search, binary->id);
	try_beside(search, "", binary->path, link);
	vec_for_each(tree, &search->locator->debug_trees) {
		try_beside(search, *tree, binary->target, link);
		/* A package installs in /lib what a merged /usr shows in /usr/lib. */
		if (text_starts_with(binary->target, "/usr/"))
			try_beside(search, *tree, binary->target + strlen("/usr"), link);
		try_beside(search, *tree, text_base_name(binary->target), link);
	}
}

void locate_shared_debug_file(struct file_search *search, const struct image_id *id,
			      const char *from, const char *name)
{
	try_build_id(search, id);
	if (name[0] != '/') {
		AUTO(free) char *real = realpath(from, NULL);

		if (real)
			file_search_try(search, "%.*s%s", path_directory_length(real), real, name);
		return;
	}
	vec_for_each(tree, &search->locator->debug_trees) {
		file_search_try(search, "%s%s", *tree, name);
		if (strstr(name, "/.dwz/"))
			file_search_try(search, "%s%s", *tree, strstr(name, "/.dwz/"));
	}
	file_search_try(search, "%s", name);
}

/* Looks for `name` followed by `suffix` in the places of a debug file. */
static void try_near(struct file_search *search, const struct located_binary *binary,
		     const char *name, const char *suffix)
{
	for (size_t i = 0; i < ARRAY_SIZE(places_beside); i++)
		file_search_try(search, "%.*s%s%s%s", path_directory_length(binary->path),
				binary->path, places_beside[i], name, suffix);
	vec_for_each(tree, &search->locator->debug_trees) {
		file_search_try(search, "%s/%.*s%s%s", *tree, path_directory_length(binary->target),
				binary->target, name, suffix);
		file_search_try(search, "%s/%s%s", *tree, name, suffix);
	}
}

void locate_split_package(struct file_search *search, const struct located_binary *binary,
			  uint64_t unit_id)
{
	struct image_id_text text = image_id_text(binary->id);

	vec_for_each(tree, &search->locator->debug_trees) {
		file_search_try(search, "%s/" SPLIT_FILE_BY_ID, *tree, text.hex, UINT64_C(0));
		file_search_try(search, "%s/" SPLIT_FILE_BY_ID, *tree, text.hex, unit_id);
	}
	file_search_try(search, "%s.dwp", binary->path);
	try_near(search, binary, text_base_name(binary->target), ".dwp");
}

void locate_split_object(struct file_search *search, const struct located_binary *binary,
			 const char *directory, const char *name)
{
	if (name[0] == '/' || !directory)
		directory = name[0] == '/' ? "" : ".";
	file_search_try(search, "%s/%s", directory, name);
	vec_for_each(tree, &search->locator->debug_trees)
		file_search_try(search, "%s/%s/%s", *tree, directory, name);
	try_near(search, binary, name, "");
	try_near(search, binary, text_base_name(name), "");
}
