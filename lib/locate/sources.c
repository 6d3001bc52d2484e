// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/locate/search.h"

static void try_under(struct file_search *search, const string_list *trees, const char *name)
{
	vec_for_each(tree, trees)
		file_search_try(search, "%s/%s", *tree, name + strspn(name, "/"));
}

/* For a tree that was moved: drops leading directories one by one, so the longest match wins. */
static void try_endings(struct file_search *search, const string_list *trees, const char *name)
{
	for (; name && *name; name = strchr(name + 1, '/'))
		try_under(search, trees, name);
}

void locate_source(struct file_search *search, const struct image_id *id, const char *name)
{
	const struct search_paths *paths = &search->locator->paths;
	const char *archive = search->locator->archive;

	vec_for_each(prefix, &paths->source_prefixes)
		if (text_starts_with(name, *prefix))
			try_under(search, &paths->source_dirs, name + strlen(*prefix));
	try_under(search, &paths->source_dirs, name);
	if (archive) {
		file_search_try(search, "%s" ARCHIVE_SOURCES_BY_ID "/%s/%s", archive,
				image_id_text(id).hex, path_under_root(name));
		file_search_try(search, "%s/%s", archive, path_under_root(name));
	}
	try_under(search, &paths->debug_dirs, name);
	try_under(search, &paths->roots, name);
	file_search_try(search, "%s", name);
	try_endings(search, &paths->source_dirs, name);
	try_endings(search, &paths->debug_dirs, name);
}
