// SPDX-License-Identifier: GPL-2.0-or-later
/* operf: records one command, one running process or the whole system. */
#include <limits.h>

#include "cli/record/operf_run.h"
#include "cli/record/recording_plan.h"
#include "cli/shell/command.h"
#include "cli/shell/gnu_options.h"
#include "cli/shell/quantity.h"
#include "daemon/control/expiry.h"

enum {
	OPTION_DURATION = 1,
	OPTION_KEEP_SESSIONS,
	OPTION_MARK
};

static const struct poptOption own_options[] = {
	{ "pid", 'p', POPT_ARG_STRING, NULL, 'p', "record this process, until it ends or Ctrl-C",
	  "PID" },
	{ "system-wide", 's', POPT_ARG_NONE, NULL, 's', "record every CPU, until Ctrl-C", NULL },
	{ "duration", 0, POPT_ARG_STRING, NULL, OPTION_DURATION,
	  "stop after TIME (seconds, or 500ms, 10m, 2h); a command is then sent SIGTERM", "TIME" },
	{ "append", 'a', POPT_ARG_NONE, NULL, 'a',
	  "add to the current session, which otherwise becomes \"previous\"", NULL },
	{ "keep-sessions", 0, POPT_ARG_STRING, NULL, OPTION_KEEP_SESSIONS, KEEP_SESSIONS_HELP,
	  "N" },
	{ "mark", 0, POPT_ARG_STRING, NULL, OPTION_MARK,
	  "name the start of this run on the time line", "TEXT" },
	{ "separate-thread", 't', POPT_ARG_NONE, NULL, 't', "reports show threads apart at first",
	  NULL },
	{ "separate-cpu", 'c', POPT_ARG_NONE, NULL, 'c', "reports show CPUs apart at first", NULL },
	{ "lazy-conversion", 'l', POPT_ARG_NONE, NULL, 'l',
	  "accepted for old scripts; there is nothing to convert", NULL },
	{ "verbose", 'V', POPT_ARG_STRING, NULL, 'V',
	  "tell the source, the place and the totals, whatever LIST is", "LIST" },
	{ "version", 'v', POPT_ARG_NONE, NULL, 'v', "show the version", NULL },
	{ "help", 'h', POPT_ARG_NONE, NULL, 'h', "show this help", NULL },
	{ "usage", 'u', POPT_ARG_NONE, NULL, 'u', "list the options briefly", NULL },
	POPT_TABLEEND,
};

struct arguments {
	struct operf_request request;
	uint32_t separation;
	bool system_wide;
	int question; /* the letter of --help, --usage or --version, or 0 */
};

static struct error *take_option(void *context, int code, const char *value)
{
	struct arguments *arguments = context;
	struct operf_request *request = &arguments->request;
	uint64_t pid;

	if (code >= SETTING_OPTION_BASE)
		return settings_apply_option(&request->settings, code, value);
	switch (code) {
	case 'p':
		TRY(parse_count(value, "--pid", 1, INT_MAX, &pid));
		request->pid = (pid_t)pid;
		break;
	case 's':
		arguments->system_wide = true;
		break;
	case OPTION_DURATION:
		return parse_duration(value, "--duration", &request->duration_ns);
	case 'a':
		request->append = true;
		break;
	case OPTION_KEEP_SESSIONS:
		return parse_kept_sessions(value, &request->kept_sessions);
	case OPTION_MARK:
		request->mark = value;
		return check_mark(value);
	case 't':
		arguments->separation |= SEPARATE_THREAD;
		break;
	case 'c':
		arguments->separation |= SEPARATE_CPU;
		break;
	case 'l':
		break;
	case 'V':
		request->verbose = true;
		break;
	default:
		arguments->question = code;
	}
	return NULL;
}

static int answer(int question, const struct poptOption *table, const char **argv)
{
	AUTO(poptFreeContext) poptContext help = poptGetContext(NULL, 1, argv, table, 0);

	poptSetOtherOptionHelp(help,
			       "[OPTION...] COMMAND [ARGUMENT...] | --pid=PID | --system-wide");
	if (question == 'u') {
		poptPrintUsage(help, stderr, 0);
		return EXIT_FAILURE;
	}
	if (question == 'v') {
		command_print_version();
		return EXIT_SUCCESS;
	}
	poptPrintHelp(help, stdout, 0);
	puts("\nThe session goes to ./oprofile_data, or to $OPSCOPE_SESSION_DIR.\n\nExamples:\n"
	     "  operf xz -k big.tar && opreport -l\n"
	     "  sudo operf --system-wide --duration=10 && opreport");
	return EXIT_SUCCESS;
}

static struct error *complete_request(struct arguments *arguments)
{
	struct operf_request *request = &arguments->request;
	int targets = arguments->system_wide + !!request->pid + !!*request->command;

	if (targets != 1)
		return error_hint(
			error_new(targets ? "there is more than one thing to record" :
					    "there is nothing to record"),
			"give one of a command, --pid=PID and --system-wide; see operf --help");
	if (arguments->system_wide)
		request->target = TARGET_SYSTEM;
	else
		request->target = request->pid ? TARGET_PROCESS : TARGET_COMMAND;
	request->settings.separation = arguments->separation;
	return settings_anchor_paths(&request->settings, &command_notifier);
}

static void arguments_free(struct arguments *arguments)
{
	settings_free(&arguments->request.settings);
}

static int run(int argc, const char **argv)
{
	const struct poptOption table[] = {
		{ .argInfo = POPT_ARG_INCLUDE_TABLE,
		  .arg = (void *)own_options,
		  .descrip = "The run:" },
		{ .argInfo = POPT_ARG_INCLUDE_TABLE,
		  .arg = settings_options(TOOL_OPERF),
		  .descrip = "What is recorded:" },
		POPT_TABLEEND,
	};
	CLEANUP(arguments_free)
	struct arguments arguments = {
		.request.settings = settings_default(),
		.request.kept_sessions = KEEP_SESSIONS_DEFAULT,
		.separation = SEPARATE_LIBRARY | SEPARATE_KERNEL,
	};
	int first_word;
	struct error *err =
		gnu_options_parse(table, argc, argv, take_option, &arguments, &first_word);

	if (err)
		return command_status(err);
	if (arguments.question)
		return answer(arguments.question, table, argv);
	arguments.request.command = argv + first_word;
	return command_status(complete_request(&arguments)) ?: operf_run(&arguments.request);
}

DEFINE_COMMAND(operf, "record a command, a process or the whole system", run);
