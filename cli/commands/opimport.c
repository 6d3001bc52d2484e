// SPDX-License-Identifier: GPL-2.0-or-later
/* opimport: makes a session from a perf.data file. */
#include <errno.h>
#include <inttypes.h>

#include "cli/settings/settings.h"
#include "cli/shell/command.h"
#include "cli/shell/options.h"
#include "daemon/control/expiry.h"
#include "daemon/control/rotation.h"
#include "daemon/import/import.h"
#include "daemon/import/input.h"
#include "lib/base/words.h"
#include "lib/session/directory.h"

enum {
	OPTION_SESSION_DIR = 1,
	OPTION_DEBUG_DIR,
	OPTION_KALLSYMS,
	OPTION_APPEND,
	OPTION_KEEP_SESSIONS,
};

static const struct poptOption table[] = {
	{ "session-dir", 0, POPT_ARG_STRING, NULL, OPTION_SESSION_DIR, LOCAL_SESSION_DIR_HELP,
	  "DIR" },
	{ "append", 0, POPT_ARG_NONE, NULL, OPTION_APPEND, APPEND_HELP, NULL },
	{ "keep-sessions", 0, POPT_ARG_STRING, NULL, OPTION_KEEP_SESSIONS, KEEP_SESSIONS_HELP,
	  "N" },
	{ "root", 'R', POPT_ARG_STRING, NULL, 'R', ROOT_HELP, "DIR" },
	{ "image-path", 'p', POPT_ARG_STRING, NULL, 'p', IMAGE_PATH_HELP, "DIRS" },
	{ "debug-dir", 0, POPT_ARG_STRING, NULL, OPTION_DEBUG_DIR, DEBUG_DIR_HELP, "DIR" },
	{ "vmlinux", 'k', POPT_ARG_STRING, NULL, 'k',
	  "take the names of kernel functions from this image of the profiled kernel", "FILE" },
	{ "kallsyms", 0, POPT_ARG_STRING, NULL, OPTION_KALLSYMS,
	  "take the names of kernel and module functions from this copy of the profiled machine's /proc/kallsyms",
	  "FILE" },
	{ "verbose", 'V', POPT_ARG_NONE, NULL, 'V', "print where each file was found", NULL },
	{ "abi", 'a', POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, 'a', NULL, NULL },
	{ "output", 'o', POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, 'a', NULL, NULL },
	{ "force", 'f', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, 'a', NULL, NULL },
	VERSION_OPTION('v'),
	HELP_OPTION('?'),
	USAGE_OPTION(0),
	POPT_TABLEEND,
};

struct job {
	const char *path, *session_dir;
	bool append;
	uint64_t kept_sessions;
	struct search_paths search;
	struct import_options options;
	struct arena strings;

	struct locator locator;
	struct import_input input;
	struct import *import;
	struct session_dir *dir;
};

static void job_free(struct job *job)
{
	import_close(job->import);
	session_dir_close(job->dir);
	import_input_close(&job->input);
	locator_free(&job->locator);
	vec_free(&job->search.roots);
	vec_free(&job->search.image_paths);
	vec_free(&job->search.debug_dirs);
	arena_free(&job->strings);
}

static struct error *take_option(void *context, int code, const char *value)
{
	struct job *job = context;
	AUTO(free) char *absolute = NULL;

	switch (code) {
	case OPTION_SESSION_DIR:
		job->session_dir = value;
		return NULL;
	case OPTION_APPEND:
		job->append = true;
		return NULL;
	case OPTION_KEEP_SESSIONS:
		return parse_kept_sessions(value, &job->kept_sessions);
	case 'R':
		return command_add_directory(&job->search.roots, "--root", value);
	case 'p':
		return string_list_split(&job->search.image_paths, &job->strings, value);
	case OPTION_DEBUG_DIR:
		return command_add_directory(&job->search.debug_dirs, "--debug-dir", value);
	case 'k':
		absolute = realpath(value, NULL);
		TRY_ALLOC(job->options.vmlinux = arena_strdup(&job->strings, absolute ?: value));
		return NULL;
	case OPTION_KALLSYMS:
		job->options.kallsyms = value;
		return NULL;
	case 'V':
		job->options.is_verbose = true;
		return NULL;
	default:
		return error_hint(
			error_new("input abi is identical to native. no conversion necessary."),
			"a session is the same on every machine: copy it and run opreport. opimport reads perf.data; see opimport --help");
	}
}

static struct error *parse(struct job *job, int argc, const char **argv)
{
	static const struct syntax syntax = {
		.options = table,
		.synopsis = "[OPTION...] FILE",
		.notes =
			"FILE is from perf record or simpleperf record; - is the standard input.\n",
		.examples = "  board$ perf record --call-graph dwarf,65528 ./app\n"
			    "  host$  opimport perf.data --root=rootfs && opreport -c\n",
		.take_option = take_option,
	};
	const char **files;

	TRY(options_parse(&syntax, argc, argv, job, &files));
	job->path = files[0];
	if (!files[0] || files[1])
		return error_hint(error_new("give exactly one file to import"),
				  "see opimport --help");
	return NULL;
}

static struct error *prepare_search(struct job *job)
{
	struct import_options *options = &job->options;

	vec_for_each(file, &job->input.files)
		authors_add_untrusted(&job->search.authors, (*file)->author);
	TRY(locator_init(&job->locator, &job->search, NULL));
	options->locator = &job->locator;
	options->perf_cache = getenv("PERF_BUILDID_DIR");
	if (!options->perf_cache && getenv("HOME"))
		TRY_ALLOC(options->perf_cache =
				  arena_printf(&job->strings, "%s/.debug", getenv("HOME")));
	return NULL;
}

/* All that can be refused without touching an earlier session. */
static struct error *prepare(struct job *job)
{
	const char *directory = command_session_dir(job->session_dir) ?: SESSION_DIR_LOCAL;
	struct import_options *options = &job->options;

	TRY(import_input_open(&job->input, job->path));
	TRY(prepare_search(job));
	options->written_ns = job->input.written_ns;
	options->session.owner = sudo_user();
	TRY(session_dir_open(directory, options->session.owner, &job->dir));
	session_dir_direct(job->dir, &options->session);

	struct error *err =
		import_open(job->input.parts.items, job->input.parts.count, options, &job->import);

	return err ? error_context(err, "cannot import %s", job->path) : NULL;
}

static struct error *write_session(struct job *job)
{
	struct recording_totals totals;
	struct rotation rotation;

	TRY((job->append ? rotation_begin_append : rotation_begin)(job->dir, &rotation));

	struct error *err = import_run(job->import, &totals);

	import_close(TAKE(job->import));
	if (err) {
		notify_error(&command_notifier, rotation_undo(job->dir, &rotation));
		/* The writer's own remedy is for a recording, which keeps what it wrote. */
		return err->os_code == ENOSPC || err->os_code == EDQUOT ?
			       error_hint(err, "free some space, or choose another --session-dir") :
			       err;
	}
	rotation_keep(job->dir, &rotation, job->kept_sessions, &command_notifier);
	notify(&command_notifier, "%" PRIu64 " samples are in %s", totals.kept,
	       job->dir->current_path);
	return NULL;
}

static int run(int argc, const char **argv)
{
	CLEANUP(job_free)
	struct job job = { .kept_sessions = KEEP_SESSIONS_DEFAULT,
			   .options.notifier = &command_notifier };

	return command_status(parse(&job, argc, argv) ?: prepare(&job) ?: write_session(&job));
}

DEFINE_COMMAND(opimport, "make a session from a perf.data file", run);
