// SPDX-License-Identifier: GPL-2.0-or-later
/* opscope record: operf, with the flags of perf record. */
#include "cli/perf/sampling_flags.h"
#include "cli/shell/command.h"

static const struct poptOption output_options[] = {
	{ "output", 'o', POPT_ARG_STRING, NULL, 'o', LOCAL_SESSION_DIR_HELP, "DIR" },
	{ "session-dir", 0, POPT_ARG_STRING, NULL, 'o', "do the same as --output", "DIR" },
	{ "quiet", 'q', POPT_ARG_NONE, NULL, 'q', "print only warnings and errors", NULL },
	{ "verbose", 'v', POPT_ARG_NONE, NULL, 'v',
	  "also print how samples are taken, where they go and how many there were", NULL },
	HELP_OPTION('h'),
	POPT_TABLEEND
};

static const struct poptOption options[] = { INCLUDE_OPTIONS(sampling_options, "What to sample:"),
					     INCLUDE_OPTIONS(output_options, "Output:"),
					     POPT_TABLEEND };

static struct error *take_option(void *context, int code, const char *value)
{
	struct sampling_flags *flags = context;

	switch (code) {
	case 'o':
		if (!strcmp(value, "-"))
			return error_hint(error_new("a session cannot be written to a pipe"),
					  "give -o a directory");
		return translation_add(&flags->operf, "--session-dir=%s", value);
	case 'q':
		flags->request.quiet = true;
		return NULL;
	case 'v':
		return translation_add(&flags->operf, "--verbose=all");
	default:
		return sampling_flags_take(flags, code, value);
	}
}

static int run(int argc, const char **argv)
{
	static const struct syntax syntax = {
		.options = options,
		.flags = SYNTAX_ENDS_AT_OPERAND | SYNTAX_TAKES_FOREIGN,
		.synopsis = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
		.notes = "With -a or -p, a command only sets how long the recording lasts.\n"
			 "The long options of operf work too, written as --name or --name=VALUE.\n",
		.examples = "  opscope record xz -k big.tar && opscope report\n"
			    "  sudo opscope record -a -F 999 -o /tmp/run sleep 10\n",
		.take_option = take_option,
	};
	CLEANUP(sampling_flags_free) struct sampling_flags flags = {};
	const char **command;

	if (command_status(options_parse(&syntax, argc, argv, &flags, &command) ?:
				   sampling_flags_finish(&flags, command)))
		return EXIT_FAILURE;
	flags.request.report_command = "opscope report";
	return operf_run(&flags.request);
}

DEFINE_SUBCOMMAND(record, "record a profile, with the flags of perf record", run);
