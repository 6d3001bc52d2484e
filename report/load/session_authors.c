// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/session_authors.h"

#include <sys/stat.h>

#include "lib/session/directory.h"
#include "lib/session/probe_reader.h"
#include "report/query/session_names.h"

static struct error *add_file(struct authors *authors, const char *path)
{
	struct stat status;
	AUTO(close) int fd = -1;
	AUTO(error_free) struct error *err = access_open_named(path, &fd);

	if (err && err->os_code == ACCESS_WITHHELD)
		return error_hint(TAKE(err), "name the session by its real path");
	if (!stat(path, &status))
		authors_add_untrusted(authors, status.st_uid);
	return NULL;
}

/* What cannot be listed is for the loader to tell of. */
static struct error *add_sessions(struct request *request, const struct spec *spec)
{
	CLEANUP(vec_free) string_list directories = {};

	error_free(spec_list_sessions(spec, request->session_dir, &request->strings, &directories));
	vec_for_each(directory, &directories) {
		CLEANUP(segment_list_free) segment_list segments = {};
		CLEANUP(probe_file_list_free) probe_file_list probe_files = {};

		error_free(session_list_segments(*directory, &segments));
		error_free(session_list_probe_files(*directory, &probe_files));
		vec_for_each(file, &segments)
			TRY(add_file(&request->search.authors, file->path));
		vec_for_each(path, &probe_files)
			TRY(add_file(&request->search.authors, *path));
	}
	return NULL;
}

struct error *request_find_session_authors(struct request *request)
{
	TRY(add_sessions(request, &request->spec));
	return request->has_baseline ? add_sessions(request, &request->baseline) : NULL;
}
