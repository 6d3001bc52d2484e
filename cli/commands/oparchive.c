// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/report_options.h"
#include "report/archive/archive.h"

#define OPTION_NO_SOURCES 0x100

static const struct poptOption archive_options[] = {
	{ "output-directory", 'o', POPT_ARG_STRING, NULL, 'o',
	  "write the archive to this directory, which is created if need be", "DIR" },
	{ "list-files", 'l', POPT_ARG_NONE, NULL, 'l',
	  "print what would be copied, and copy nothing", NULL },
	{ "exclude-dependent", 'x', POPT_ARG_NONE, NULL, REPORT_OPTION_EXCLUDE_DEPENDENT,
	  "leave out the libraries and the kernel that are charged to an application", NULL },
	{ "no-sources", 0, POPT_ARG_NONE, NULL, OPTION_NO_SOURCES, "leave out source files", NULL },
	{ "search-dirs", 'd', POPT_ARG_STRING, NULL, REPORT_OPTION_SEARCH_DIRS,
	  "look for source files in these directories", "DIRS" },
	POPT_TABLEEND
};

static const struct poptOption options[] = {
	INCLUDE_OPTIONS(archive_options, "Archive:"),
	INCLUDE_OPTIONS(report_common_options, "Sessions and binaries:"), POPT_TABLEEND
};

static const char examples[] = "  oparchive -o /tmp/run1                     on the board\n"
			       "  opannotate -s archive:run1                 on any machine\n";

static struct error *take_option(void *context, int code, const char *argument)
{
	struct archive_options *chosen = context;

	if (code == 'o')
		chosen->directory = argument;
	chosen->lists_files |= code == 'l';
	chosen->omits_sources |= code == OPTION_NO_SOURCES;
	return NULL;
}

static struct error *run(void *context, const struct report_invocation *invocation)
{
	const struct request *request = &invocation->request;
	const struct archive_options *chosen = context;

	if (!chosen->lists_files && (!chosen->directory || !*chosen->directory))
		return error_hint(error_new("no output directory was given"),
				  "name one with --output-directory=DIR");
	if (request->has_baseline)
		return error_hint(error_new("differential profiles are not supported"),
				  "name both sessions, as in session:old,new");
	if (invocation->has_default_session_dir)
		notify(invocation->notifier, "Using %s/samples/ for session-dir",
		       request->session_dir);
	return archive_run(request, chosen, invocation->notifier);
}

static int oparchive_main(int argc, const char **argv)
{
	static const struct report_tool tool = { options, examples, take_option, .run = run };
	struct archive_options chosen = {};

	return report_tool_main(&tool, &chosen, argc, argv);
}

DEFINE_COMMAND(oparchive, "copy a session with its binaries and sources, for another machine",
	       oparchive_main);
