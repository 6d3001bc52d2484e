// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/session_names.h"

#include <limits.h>

#include "lib/base/text.h"
#include "lib/session/directory.h"

static bool is_path(const char *session)
{
	return session[0] == '/' || session[0] == '.';
}

static bool has_directory(const char *path, const char *below)
{
	AUTO(free) char *inner = text_printf("%s%s/.", path, below);

	return inner && !access(inner, F_OK);
}

/* A mere directory may share its name with a program, which the word then means. */
static bool holds_session(const char *path)
{
	CLEANUP(segment_list_free) segment_list segments = {};

	if (!*path || !has_directory(path, ""))
		return text_ends_with(path, "/");
	error_free(session_list_segments(path, &segments));
	return segments.count || strchr(path, '/') || has_directory(path, "/samples");
}

struct error *session_names_add_directories(string_list *sessions, struct arena *strings,
					    const char *word)
{
	CLEANUP(vec_free) string_list paths = {};
	size_t found = 0;

	if (holds_session(word))
		TRY_ALLOC(vec_push(&paths, word));
	else
		TRY(string_list_split(&paths, strings, word));
	vec_for_each(path, &paths)
		found += holds_session(*path);
	for (size_t i = 0; found && i < paths.count; i++) {
		const char *const *path = &paths.items[i];

		if (!holds_session(*path))
			return error_hint(error_new("%s is not the directory of a session", *path),
					  "name a directory that operf -d or --session-dir wrote");

		const char *explicit =
			arena_printf(strings, "%s%s", is_path(*path) ? "" : "./", *path);

		TRY_ALLOC(explicit && vec_push(sessions, explicit));
	}
	return NULL;
}

bool session_names_is_archive(const char *word)
{
	return *word && strcmp(word, "/") != 0 &&
	       has_directory(word, SESSION_DIR_SYSTEM "/samples");
}

static bool is_listed_directory(const string_list *directories, const char *directory)
{
	char real[PATH_MAX], other[PATH_MAX];

	if (!realpath(directory, real))
		return string_list_has(directories, directory);
	vec_for_each(listed, directories)
		if (realpath(*listed, other) && !strcmp(real, other))
			return true;
	return false;
}

bool spec_needs_session_dir(const struct spec *spec)
{
	bool is_needed = !spec->values[SPEC_SESSION].count;

	vec_for_each(name, &spec->values[SPEC_SESSION])
		is_needed |= !is_path(*name);
	return is_needed && !spec->archive;
}

/* A directory that operf -d wrote stands for its current session. NULL when memory runs out. */
static const char *session_at(struct arena *strings, const char *path)
{
	const char *current = arena_printf(strings, "%s/samples/current", path);

	return current && access(current, F_OK) ? path : current;
}

const char *spec_samples_directory(const struct spec *spec, const char *session_dir,
				   struct arena *strings)
{
	if (spec->archive)
		return arena_printf(strings, "%s" SESSION_DIR_SYSTEM "/samples", spec->archive);
	return arena_printf(strings, "%s/samples", session_dir);
}

/* --save takes a name with commas. Joins the most names from `*index` on that make a session's. */
static const char *take_session_name(const string_list *names, size_t *index, const char *samples,
				     struct arena *strings)
{
	const char *name = names->items[*index], *joined = name;

	for (size_t i = *index + 1; i < names->count && strlen(joined) <= NAME_MAX; i++) {
		joined = arena_printf(strings, "%s,%s", joined, names->items[i]);

		AUTO(free) char *path = joined ? text_printf("%s/%s", samples, joined) : NULL;

		if (!path)
			return NULL;
		if (!access(path, F_OK)) {
			name = joined;
			*index = i;
		}
	}
	return name;
}

struct error *spec_list_sessions(const struct spec *spec, const char *session_dir,
				 struct arena *strings, string_list *directories)
{
	const string_list *names = &spec->values[SPEC_SESSION];
	const char *samples = spec_samples_directory(spec, session_dir, strings);

	TRY_ALLOC(samples);
	for (size_t i = 0; i < MAX(names->count, 1); i++) {
		const char *name =
			names->count ? take_session_name(names, &i, samples, strings) : "current";

		TRY_ALLOC(name);
		if (string_list_has_joined(&spec->values[SPEC_SESSION_EXCLUDE], name))
			continue;

		const char *directory = is_path(name) ?
						session_at(strings, name) :
						arena_printf(strings, "%s/%s", samples, name);

		TRY_ALLOC(directory);
		if (!is_listed_directory(directories, directory))
			TRY_ALLOC(vec_push(directories, directory));
	}
	if (!directories->count)
		return error_hint(error_new("session-exclude: leaves no session"),
				  "name the sessions to read with session:");
	return NULL;
}
