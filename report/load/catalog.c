// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/catalog.h"

#include "report/query/session_names.h"

static int compare_entries(const void *left, const void *right)
{
	const struct catalog_entry *a = left, *b = right;
	struct tm a_date = a->summary.date, b_date = b->summary.date;
	time_t a_start = timegm(&a_date), b_start = timegm(&b_date);

	/* Within one second: current, previous, then the dated ones by their numbers. */
	return COMPARE(b_start, a_start)						     ?:
		       !strcmp(b->name, SESSION_CURRENT) - !strcmp(a->name, SESSION_CURRENT) ?:
		       strverscmp(b->name, a->name);
}

static bool is_wanted(const struct spec *spec, const char *name)
{
	const string_list *names = &spec->values[SPEC_SESSION];

	return name[0] != '.' &&
	       (!names->count || spec->has_directories || string_list_has(names, name)) &&
	       !string_list_has(&spec->values[SPEC_SESSION_EXCLUDE], name);
}

static struct error *add_session(struct catalog *catalog, const char *samples, const char *name)
{
	const char *directory = arena_printf(&catalog->strings, "%s/%s", samples, name);
	struct catalog_entry entry = { .name = arena_strdup(&catalog->strings, name) };

	TRY_ALLOC(directory && entry.name && vec_push(&catalog->sessions, entry));

	struct session_summary *summary = &vec_last(&catalog->sessions)->summary;

	TRY(session_summary_read(directory, summary));
	if (!summary->contents.data_files) {
		session_summary_free(summary);
		catalog->sessions.count--;
	}
	return NULL;
}

struct error *catalog_load(const struct request *request, struct catalog *catalog)
{
	const string_list *names = &request->spec.values[SPEC_SESSION];
	bool has_directories = request->spec.has_directories;

	if (has_directories && names->count > 1)
		return error_hint(error_new("--sessions lists one directory"), "name only one");

	const char *samples = spec_samples_directory(
		&request->spec, has_directories ? names->items[0] : request->session_dir,
		&catalog->strings);

	TRY_ALLOC(samples);

	AUTO(closedir) DIR *entries = opendir(samples);

	if (!entries && errno != ENOENT)
		return error_os(errno, "cannot read %s", samples);
	for (struct dirent *entry; entries && (entry = readdir(entries));)
		if (is_wanted(&request->spec, entry->d_name))
			TRY(add_session(catalog, samples, entry->d_name));
	if (!catalog->sessions.count)
		return error_hint(
			error_new("No sample file found: %s holds no such session", samples),
			"record with operf or opcontrol --start, or name the place with "
			"--session-dir=DIR");
	vec_sort(&catalog->sessions, compare_entries);
	return NULL;
}

void catalog_free(struct catalog *catalog)
{
	vec_for_each(session, &catalog->sessions)
		session_summary_free(&session->summary);
	vec_free(&catalog->sessions);
	arena_free(&catalog->strings);
}
