// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/report_options.h"
#include "cli/shell/quantity.h"
#include "report/annotate/annotate.h"

/* Options with a short name have that as their code. */
enum {
	OPTION_INCLUDE_FILE = 0x100,
	OPTION_EXCLUDE_FILE,
	OPTION_OBJDUMP_PARAMS,
	OPTION_HOT,
	OPTION_METRICS,
};

#define CONTEXT_DEFAULT 3
#define CONTEXT_MAX 1000000

static const struct poptOption listing_options[] = {
	{ "source", 's', POPT_ARG_NONE, NULL, 's',
	  "list the source files, with the samples of each line", NULL },
	{ "assembly", 'a', POPT_ARG_NONE, NULL, 'a',
	  "list each function's instructions; with -s, between their source lines", NULL },
	{ "hot", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, OPTION_HOT,
	  "list only the lines that have samples, with this many lines around each (default: 3)",
	  "LINES" },
	{ "metrics", 0, POPT_ARG_NONE, NULL, OPTION_METRICS,
	  "say why each function is slow, and add columns for the events behind that", NULL },
	{ "output-dir", 'o', POPT_ARG_STRING, NULL, 'o',
	  "write each listing to a file under DIR, at the path of its source and with the same line numbers",
	  "DIR" },
	{ "search-dirs", 'd', POPT_ARG_STRING, NULL, REPORT_OPTION_SEARCH_DIRS,
	  "look for source files in these directories", "DIRS" },
	{ "base-dirs", 'b', POPT_ARG_STRING, NULL, REPORT_OPTION_BASE_DIRS,
	  "take these prefixes off the paths of source files before looking for them", "DIRS" },
	{ "include-file", 0, POPT_ARG_STRING, NULL, OPTION_INCLUDE_FILE,
	  "list only these source files, or those in these directories", "GLOBS" },
	{ "exclude-file", 0, POPT_ARG_STRING, NULL, OPTION_EXCLUDE_FILE,
	  "leave out these source files, or those in these directories", "GLOBS" },
	{ "objdump-params", 0, POPT_ARG_STRING, NULL, OPTION_OBJDUMP_PARAMS,
	  "apply these options of objdump, of which --show-raw-insn, -S and -Mintel are known",
	  "ARGS" },
	POPT_TABLEEND
};

static const struct poptOption options[] = {
	INCLUDE_OPTIONS(listing_options, "Listing:"),
	INCLUDE_OPTIONS(report_filter_options, "Functions and columns:"),
	INCLUDE_OPTIONS(report_common_options, "Sessions and binaries:"), POPT_TABLEEND
};

static const char examples[] =
	"  opannotate -s -t 5 ./player                source files from 5% up\n"
	"  opannotate -a --hot                        only the instructions near samples\n"
	"  opannotate -sa -i blend_row                one function, source and instructions\n"
	"  opannotate -s --root=rootfs --debug-dir=rootfs-dbg --search-dirs=src\n";

struct settings {
	struct annotate_options options;
	string_list objdump_words;
	struct arena strings;
};

static struct error *take_objdump_params(struct settings *settings, const char *argument)
{
	char *words = arena_strdup(&settings->strings, argument);

	TRY_ALLOC(words);
	for (char *word; (word = strsep(&words, " \t,"));)
		if (*word)
			TRY_ALLOC(vec_push(&settings->objdump_words, word));
	return NULL;
}

static struct error *take_hot(struct annotate_options *chosen, const char *argument)
{
	uint64_t lines = CONTEXT_DEFAULT;

	if (argument)
		TRY(parse_count(argument, "--hot", 0, CONTEXT_MAX, &lines));
	chosen->hot_only = true;
	chosen->context = lines;
	return NULL;
}

static struct error *take_option(void *context, int code, const char *argument)
{
	struct settings *settings = context;
	struct annotate_options *chosen = &settings->options;

	switch (code) {
	case OPTION_INCLUDE_FILE:
		return string_list_split(&chosen->include_files, &settings->strings, argument);
	case OPTION_EXCLUDE_FILE:
		return string_list_split(&chosen->exclude_files, &settings->strings, argument);
	case OPTION_OBJDUMP_PARAMS:
		return take_objdump_params(settings, argument);
	case OPTION_HOT:
		return take_hot(chosen, argument);
	case 'o':
		chosen->output_dir = argument;
		return NULL;
	default:
		chosen->shows_causes |= code == OPTION_METRICS;
		chosen->source |= code == 's';
		chosen->assembly |= code == 'a';
		return NULL;
	}
}

static void apply_objdump_word(struct annotate_options *chosen, const char *word,
			       const struct notifier *notifier)
{
	if (!strcmp(word, "--show-raw-insn"))
		chosen->style.shows_bytes = true;
	else if (!strcmp(word, "-Mintel") || !strcmp(word, "intel") ||
		 !strcmp(word, "--disassembler-options=intel"))
		chosen->style.is_intel = true;
	else if (!strcmp(word, "-S") || !strcmp(word, "--source"))
		chosen->source = true;
	else if (strcmp(word, "-M") != 0 && strcmp(word, "--no-show-raw-insn") != 0)
		notify(notifier, "warning: %s of --objdump-params is ignored: objdump is not run.",
		       word);
}

static struct error *check_options(const struct settings *settings, const struct request *request)
{
	const struct annotate_options *chosen = &settings->options;

	if (!chosen->source && !chosen->assembly)
		return error_hint(error_new("you must specify at least --source or --assembly"),
				  "for example: opannotate -s");
	if ((chosen->assembly || chosen->hot_only) && chosen->output_dir)
		return error_hint(error_new("--output-dir is incompatible with %s",
					    chosen->assembly ? "--assembly" : "--hot"),
				  "redirect the output instead");
	if (chosen->assembly && (chosen->include_files.count || chosen->exclude_files.count))
		return error_hint(
			error_new(
				"--include-file and --exclude-file are incompatible with --assembly"),
			"choose functions with -i or -e");
	if (!chosen->assembly && settings->objdump_words.count)
		return error_hint(error_new("--objdump-params is meaningless without --assembly"),
				  "add -a");
	if (request->search.source_prefixes.count && !request->search.source_dirs.count)
		return error_hint(error_new("--base-dirs is meaningless without --search-dirs"),
				  "add -d with the directory that the sources are in now");
	if (request->has_baseline)
		return error_hint(error_new("differential profiles are not supported"),
				  "compare with opreport --compare");
	return NULL;
}

static struct error *run(void *context, const struct report_invocation *invocation)
{
	struct settings *settings = context;
	const struct request *request = &invocation->request;

	TRY(check_options(settings, request));
	vec_for_each(word, &settings->objdump_words)
		apply_objdump_word(&settings->options, *word, invocation->notifier);
	if (invocation->has_default_session_dir)
		notify(invocation->notifier, "Using %s/samples/ for session-dir",
		       request->session_dir);
	settings->options.command_line = invocation->command_line;
	return annotate_run(request, &settings->options, invocation->notifier);
}

static int opannotate_main(int argc, const char **argv)
{
	static const struct report_tool tool = { options, examples, take_option, .run = run };
	struct settings settings = {};
	int status = report_tool_main(&tool, &settings, argc, argv);

	vec_free(&settings.options.include_files);
	vec_free(&settings.options.exclude_files);
	vec_free(&settings.objdump_words);
	arena_free(&settings.strings);
	return status;
}

DEFINE_COMMAND(opannotate, "show the samples of each source line or instruction", opannotate_main);
