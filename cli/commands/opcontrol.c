// SPDX-License-Identifier: GPL-2.0-or-later
/* opcontrol: sets up, starts and stops system-wide recording. */
#include "cli/count/event_listing.h"
#include "cli/record/opcontrol_run.h"
#include "cli/shell/command.h"
#include "cli/shell/quantity.h"
#include "lib/base/text.h"

/* An action's option has the action as its code. */
enum {
	OPTION_SETUP = ACTION_COUNT,
	OPTION_DURATION,
	OPTION_VERBOSE,
	OPTION_VERSION,
	OPTION_HELP
};

static const struct poptOption action_options[] = {
	{ "start", 's', POPT_ARG_NONE, NULL, ACTION_START,
	  "start recording, adding to the current session", NULL },
	{ "dump", 'd', POPT_ARG_NONE, NULL, ACTION_DUMP, "put every sample so far safely on disk",
	  NULL },
	{ "stop", 't', POPT_ARG_NONE, NULL, ACTION_STOP, "dump and stop recording", NULL },
	{ "shutdown", 'h', POPT_ARG_NONE, NULL, ACTION_SHUTDOWN, "stop, and end the daemon", NULL },
	{ "reset", 0, POPT_ARG_NONE, NULL, ACTION_RESET, "delete the current session's samples",
	  NULL },
	{ "save", 0, POPT_ARG_STRING, NULL, ACTION_SAVE,
	  "rename the current session, and go on in a new one", "NAME" },
	{ "mark", 0, POPT_ARG_STRING, NULL, ACTION_MARK, "put a named moment on the time line",
	  "TEXT" },
	{ "status", 0, POPT_ARG_NONE, NULL, ACTION_STATUS,
	  "show the daemon's state and the settings", NULL },
	{ "list-events", 'l', POPT_ARG_NONE, NULL, ACTION_LIST_EVENTS, "list this machine's events",
	  NULL },
	{ "start-daemon", 0, POPT_ARG_NONE, NULL, ACTION_START_DAEMON,
	  "start the daemon, but do not record yet", NULL },
	{ "init", 0, POPT_ARG_NONE, NULL, ACTION_INIT,
	  "load opscope.ko, if there is one; --start does so too", NULL },
	{ "deinit", 0, POPT_ARG_NONE, NULL, ACTION_DEINIT, "shut down, and unload opscope.ko",
	  NULL },
	POPT_TABLEEND,
};

static const struct poptOption other_options[] = {
	{ "duration", 0, POPT_ARG_STRING, NULL, OPTION_DURATION,
	  "with --start: stop after TIME (seconds, or 500ms, 10m, 2h); not saved", "TIME" },
	{ "verbose", 'V', POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, OPTION_VERBOSE,
	  "when the daemon starts: it logs every request, whatever LIST is", "LIST" },
	{ "setup", 0, POPT_ARG_NONE, NULL, OPTION_SETUP, "implied by any setting", NULL },
	{ "version", 'v', POPT_ARG_NONE, NULL, OPTION_VERSION, "show the version", NULL },
	{ "help", '?', POPT_ARG_NONE, NULL, OPTION_HELP, "show this help", NULL },
	POPT_TABLEEND,
};

struct arguments {
	struct opcontrol_request request;
	bool setup, status, version, help;
};

static void arguments_free(struct arguments *arguments)
{
	settings_free(&arguments->request.changes);
	free(arguments->request.save_name);
	free(arguments->request.mark);
}

static const char *action_name(enum opcontrol_action action)
{
	const struct poptOption *option = action_options;

	while (option->val != (int)action)
		option++;
	return option->longName;
}

static struct error *no_value(const char *option)
{
	return error_hint(error_new("No value given for option %s", option),
			  "see opcontrol --help");
}

static struct error *take_action(struct opcontrol_request *request, enum opcontrol_action action)
{
	if (request->action && request->action != action)
		return error_hint(error_new("Option \"--%s\" not valid with other options.",
					    action_name(action)),
				  "give opcontrol one action at a time");
	request->action = action;
	return NULL;
}

static struct error *take_text(char **field, const char *option, const char *value)
{
	if (!value || !*value)
		return no_value(option);
	if (*field)
		return error_hint(error_new("Option \"%s\" not valid with other options.", option),
				  "give it once");
	TRY_ALLOC(*field = strdup(value));
	return NULL;
}

static struct error *take_option(struct arguments *arguments, int code, const char *value)
{
	struct opcontrol_request *request = &arguments->request;

	if (code >= SETTING_OPTION_BASE)
		return settings_apply_option(&request->changes, code, value);
	switch (code) {
	case ACTION_STATUS:
		arguments->status = true;
		return NULL;
	case ACTION_MARK:
		return take_text(&request->mark, "--mark", value) ?: check_mark(value);
	case ACTION_SAVE:
		return take_text(&request->save_name, "--save", value) ?:
									 take_action(request, code);
	case OPTION_DURATION:
		return *value ? parse_duration(value, "--duration", &request->duration_ns) :
				no_value("--duration");
	case OPTION_SETUP:
		arguments->setup = true;
		return NULL;
	case OPTION_VERBOSE:
		request->verbose = true;
		return NULL;
	case OPTION_VERSION:
		arguments->version = true;
		return NULL;
	case OPTION_HELP:
		arguments->help = true;
		return NULL;
	default:
		return take_action(request, code);
	}
}

static struct error *unknown_option(const char *word)
{
	return error_new("Unknown option \"%.*s\". See opcontrol --help", (int)strcspn(word, "="),
			 word);
}

/*
 * popt takes any next word as a value, so `--save --reset` would save under that name. Only a word
 * that the option came in with may start with a dash.
 */
static struct error *check_no_value_is_missing(const struct poptOption *table, const char **words)
{
	for (const struct poptOption *option = table; option->longName || option->arg; option++) {
		if (!option->longName)
			TRY(check_no_value_is_missing(option->arg, words));
		if (!option->longName || option->argInfo != POPT_ARG_STRING)
			continue;
		for (const char **word = words; *word; word++) {
			bool is_named = (text_starts_with(*word, "--") &&
					 !strcmp(*word + 2, option->longName)) ||
					(option->shortName &&
					 !strcmp(*word, (char[]){ '-', option->shortName, '\0' }));

			if (is_named && (!word[1] || *word[1] == '-'))
				return no_value(*word);
		}
	}
	return NULL;
}

static struct error *parse(poptContext options, struct arguments *arguments)
{
	int code;

	while ((code = poptGetNextOpt(options)) > 0) {
		AUTO(free) char *value = poptGetOptArg(options);

		TRY(take_option(arguments, code, value));
	}
	if (code == POPT_ERROR_BADOPT)
		return unknown_option(poptBadOption(options, POPT_BADOPTION_NOALIAS));
	if (code != -1)
		return command_option_error(options, code);
	return poptPeekArg(options) ? unknown_option(poptPeekArg(options)) : NULL;
}

static struct error *check_combination(struct arguments *arguments)
{
	struct opcontrol_request *request = &arguments->request;

	if (request->mark && request->action != ACTION_START)
		TRY(take_action(request, ACTION_MARK));

	bool starts = request->action == ACTION_START || request->action == ACTION_START_DAEMON;
	bool takes_settings = starts || !request->action;

	for (enum setting_id id = 0; id < SETTING_COUNT; id++)
		if (request->changes.texts[id] && (id != SETTING_SESSION_DIR || takes_settings))
			request->has_changes = true;
	if (!takes_settings && (request->has_changes || arguments->setup))
		return error_hint(error_new("Option \"--setup\" not valid with \"--%s\".",
					    action_name(request->action)),
				  "give settings alone, or with --start");
	if (request->verbose && !starts)
		return error_new(
			"Option --verbose may only be used with --start or --start-daemon");
	if (request->duration_ns && request->action != ACTION_START)
		return error_hint(error_new("Option --duration may only be used with --start"),
				  "it holds for one recording, and is not saved");
	if (!request->action && !request->has_changes)
		return error_hint(error_new("No options specified for --setup."),
				  "see opcontrol --help");
	return NULL;
}

/* On stderr, where OProfile's front ends look for it. */
static void print_help(poptContext options)
{
	poptSetOtherOptionHelp(options, "[SETTING...] [ACTION]");
	poptPrintHelp(options, stderr, 0);
	fputs("\nThe session goes to /var/lib/oprofile, or to $OPSCOPE_SESSION_DIR.\n\nExample:\n"
	      "  opcontrol --reset\n"
	      "  opcontrol --start --event=CPU_CYCLES:500000\n"
	      "  sqlite3 :memory: < work.sql\n"
	      "  opcontrol --stop && opreport -l\n",
	      stderr);
}

static struct error *act(poptContext options, struct arguments *arguments)
{
	TRY(parse(options, arguments));
	if (arguments->help) {
		print_help(options);
		return NULL;
	}
	if (arguments->version) {
		command_print_version();
		return NULL;
	}
	if (arguments->status)
		arguments->request.action = ACTION_STATUS;
	else
		TRY(check_combination(arguments));
	return arguments->request.action == ACTION_LIST_EVENTS ? NULL :
								 opcontrol_run(&arguments->request);
}

static int run(int argc, const char **argv)
{
	const struct poptOption table[] = {
		{ .argInfo = POPT_ARG_INCLUDE_TABLE,
		  .arg = (void *)action_options,
		  .descrip = "Actions, one at a time:" },
		{ .argInfo = POPT_ARG_INCLUDE_TABLE,
		  .arg = settings_options(TOOL_OPCONTROL),
		  .descrip = "Settings, which are saved and apply from the next --start:" },
		{ .argInfo = POPT_ARG_INCLUDE_TABLE,
		  .arg = (void *)other_options,
		  .descrip = "Other options:" },
		POPT_TABLEEND,
	};
	AUTO(poptFreeContext) poptContext options = poptGetContext(NULL, argc, argv, table, 0);
	CLEANUP(arguments_free)
	struct arguments arguments = { .request.changes = settings_default(), .help = argc < 2 };
	struct error *err = check_no_value_is_missing(table, argv + 1) ?: act(options, &arguments);

	if (!err)
		return arguments.request.action == ACTION_LIST_EVENTS ? ophelp_list_events() :
									EXIT_SUCCESS;
	command_print_error("", err);
	return EXIT_FAILURE;
}

DEFINE_COMMAND(opcontrol, "set up, start and stop system-wide recording", run);
