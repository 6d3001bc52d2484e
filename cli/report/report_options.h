/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line that opreport, opannotate, opgprof and oparchive have in common. */
#pragma once

#include "cli/shell/command.h"
#include "cli/shell/options.h"
#include "report/query/request.h"

/* Where sessions and binaries are, and --help. Every tool includes this table in its own. */
extern const struct poptOption report_common_options[];
/* -i, -e, -x, -m, -D, -t and --separate. */
extern const struct poptOption report_filter_options[];

/* A tool's own options have codes below REPORT_OPTION_FIRST. It may also borrow these. */
enum report_option {
	REPORT_OPTION_FIRST = 0x1000,
	REPORT_OPTION_EXCLUDE_DEPENDENT = REPORT_OPTION_FIRST,
	REPORT_OPTION_THRESHOLD,
	REPORT_OPTION_SEARCH_DIRS,
	REPORT_OPTION_BASE_DIRS,
	REPORT_OPTION_INLINE,
	REPORT_OPTION_PRIVATE,
};

struct report_invocation {
	struct request request;
	const char *command_line;	 /* the words as given, each followed by a space */
	bool has_default_session_dir;	 /* which OProfile's tools then name on stderr */
	const struct notifier *notifier; /* prints a line on stderr, as it is */
};

struct report_tool {
	const struct poptOption *options;
	const char *examples; /* ends --help */
	/* Takes one of the tool's own. `argument` is NULL or lives as long as the request. */
	struct error *(*take_option)(void *settings, int code, const char *argument);
	/* Does the work, once the whole command line is understood. */
	struct error *(*run)(void *settings, const struct report_invocation *invocation);
	/* Optional: whether the options ask for a comparison, as in --compare OLD NEW. */
	bool (*compares)(const void *settings);
};

/* Parses the command line, runs the tool, prints its error, and returns the exit status. */
int report_tool_main(const struct report_tool *tool, void *settings, int argc, const char **argv);
