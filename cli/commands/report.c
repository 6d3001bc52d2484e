// SPDX-License-Identifier: GPL-2.0-or-later
/* opscope report: opreport, with the flags of perf report and the summary as its first view. */
#include <ctype.h>
#include <sys/stat.h>

#include "cli/perf/translation.h"
#include "cli/report/report_options.h"
#include "report/run.h"

enum {
	OPTION_CHILDREN = 0x100,
	OPTION_NO_CHILDREN,
	OPTION_HEADER,
	OPTION_PID,
	OPTION_TID,
	OPTION_PERCENT_LIMIT,
	OPTION_SYMFS,
	OPTION_NO_EFFECT,
};

static const struct poptOption view_options[] = {
	{ "sort", 's', POPT_ARG_STRING, NULL, 's',
	  "print a row, or for threads and CPUs a column, for each of these: comm, pid, dso, symbol, srcline, tid, cpu",
	  "KEYS" },
	{ "no-children", 0, POPT_ARG_NONE, NULL, OPTION_NO_CHILDREN,
	  "list the functions by the time in their own code", NULL },
	{ "children", 0, POPT_ARG_NONE, NULL, OPTION_CHILDREN,
	  "list the functions by their time with all that they called", NULL },
	{ "call-graph", 'g', POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, 'g',
	  "print the tree of calls; STYLE may hold callee to start from the busy functions, folded, none, and a least percentage",
	  "STYLE" },
	{ "header-only", 0, POPT_ARG_NONE, NULL, OPTION_HEADER,
	  "print what was recorded, and how completely", NULL },
	POPT_TABLEEND
};

static const struct poptOption filter_options[] = {
	{ "comms", 'c', POPT_ARG_STRING, NULL, 'c', "keep only threads with these names", "NAMES" },
	{ "pid", 0, POPT_ARG_STRING, NULL, OPTION_PID, "keep only these processes", "PIDS" },
	{ "tid", 0, POPT_ARG_STRING, NULL, OPTION_TID, "keep only these threads", "TIDS" },
	{ "cpu", 'C', POPT_ARG_STRING, NULL, 'C', "keep only these CPUs, such as 0,2-3", "LIST" },
	{ "dsos", 'd', POPT_ARG_STRING, NULL, 'd',
	  "keep only samples in these programs and libraries", "NAMES" },
	{ "symbols", 'S', POPT_ARG_STRING, NULL, 'S', "list only these functions", "NAMES" },
	{ "percent-limit", 0, POPT_ARG_STRING, NULL, OPTION_PERCENT_LIMIT,
	  "hide the rows under this percentage", "PCT" },
	POPT_TABLEEND
};

static const struct poptOption file_options[] = {
	{ "input", 'i', POPT_ARG_STRING, NULL, 'i',
	  "read the session in this directory, which may also be given without -i", "DIR" },
	{ "output-file", 'o', POPT_ARG_STRING, NULL, 'o',
	  "write the report to this file; an extension such as .html chooses the format", "FILE" },
	{ "symfs", 0, POPT_ARG_STRING, NULL, OPTION_SYMFS, ROOT_HELP, "DIR" },
	{ "stdio", 0, POPT_ARG_NONE, NULL, OPTION_NO_EFFECT,
	  "has no effect: reports are always printed", NULL },
	{ "show-nr-samples", 'n', POPT_ARG_NONE, NULL, OPTION_NO_EFFECT,
	  "has no effect: the tables always give the samples", NULL },
	{ "force", 'f', POPT_ARG_NONE, NULL, OPTION_NO_EFFECT,
	  "has no effect: any session that you can read is accepted", NULL },
	HELP_OPTION('h'),
	POPT_TABLEEND
};

static const struct poptOption options[] = {
	INCLUDE_OPTIONS(view_options, "Views (default: the summary):"),
	INCLUDE_OPTIONS(filter_options, "Filters:"),
	INCLUDE_OPTIONS(file_options, "Other options:"), POPT_TABLEEND
};

static const struct missing_flag missing_flags[] = {
	{ "--tui --gtk", "for a page to explore in a browser: opscope report -o profile.html" },
	{ "-F --fields", "--format=csv prints every column" },
	{ "-k --vmlinux --kallsyms",
	  "kernel functions are named in the session; for source lines, give the folder of vmlinux with --image-path" },
	{ "--header -v", "--header-only prints what was recorded" },
	{ "-G --inverted",
	  "-g starts from the outermost callers, and -g callee from the busy functions" },
	{ "-q --quiet", "--no-header leaves out the titles, and warnings go to stderr" },
	{ "--time", "select a time with a word such as time:2s-3s" },
	{},
};

/* Of several that are asked for, the last here is shown. */
enum rows {
	ROWS_SUMMARY,
	ROWS_ANY, /* a table, which one being left open */
	ROWS_PROCESSES,
	ROWS_IMAGES,
	ROWS_FUNCTIONS,
	ROWS_TREE,
	ROWS_INVERTED_TREE,
	ROWS_CHOSEN, /* by an option of opreport's own */
};

struct report_flags {
	struct translation opreport;
	enum rows rows;
	bool follows_call_graph, with_children, is_export;
};

static struct error *ask_for(struct report_flags *flags, enum rows rows, const char *option)
{
	flags->rows = MAX(flags->rows, rows);
	return option ? translation_add(&flags->opreport, "%s", option) : NULL;
}

struct keyword {
	const char *name;
	enum rows rows;
	const char *option;
};

static const struct keyword sort_keys[] = {
	{ "overhead", ROWS_ANY, NULL },	       { "comm", ROWS_PROCESSES, NULL },
	{ "pid", ROWS_PROCESSES, NULL },       { "tid", ROWS_ANY, "--separate=thread" },
	{ "cpu", ROWS_ANY, "--separate=cpu" }, { "dso", ROWS_IMAGES, NULL },
	{ "sym", ROWS_FUNCTIONS, NULL },       { "symbol", ROWS_FUNCTIONS, NULL },
	{ "srcline", ROWS_CHOSEN, "-dg" },     {},
};

static const struct keyword call_graph_styles[] = {
	{ "graph", ROWS_TREE, NULL },
	{ "fractal", ROWS_TREE, NULL },
	{ "caller", ROWS_TREE, NULL },
	{ "callee", ROWS_INVERTED_TREE, NULL },
	{ "folded", ROWS_CHOSEN, "--format=folded" },
	{ "flat", ROWS_CHOSEN, "--format=folded" },
	{ "none", ROWS_FUNCTIONS, NULL },
	{},
};

/* The keyword that a comma-separated list begins with, or NULL. */
static const struct keyword *first_keyword(const struct keyword *keywords, const char *list)
{
	size_t length = strcspn(list, ",");

	for (; keywords->name; keywords++)
		if (strlen(keywords->name) == length && !strncmp(keywords->name, list, length))
			return keywords;
	return NULL;
}

static bool begins_with_number(const char *list)
{
	return isdigit((unsigned char)*list) && strspn(list, "0123456789.") == strcspn(list, ",");
}

static struct error *take_keywords(struct report_flags *flags, const struct keyword *keywords,
				   const char *list)
{
	for (; *list; list += *list == ',') {
		const struct keyword *keyword = first_keyword(keywords, list);
		int length = (int)strcspn(list, ",");

		if (keyword)
			TRY(ask_for(flags, keyword->rows, keyword->option));
		else if (keywords == call_graph_styles && begins_with_number(list))
			TRY(ask_for(flags, ROWS_TREE, NULL) ?:
				    translation_add(&flags->opreport, "--threshold=%.*s", length,
						    list));
		else
			return error_hint(
				error_new("%s %.*s is not supported",
					  keywords == sort_keys ? "--sort" : "--call-graph", length,
					  list),
				"see %s --help", command_name);
		list += length;
	}
	return NULL;
}

static struct error *take_input(struct report_flags *flags, const char *path)
{
	struct stat status;

	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISDIR(status.st_mode)))
		return error_hint(error_new("%s is not a session directory", path),
				  "if perf recorded it, run opimport on it first");
	return translation_add(&flags->opreport, "--session-dir=%s", path);
}

/* An option that only says where files are, or selects samples, leaves the view open. */
static struct error *take_foreign(struct report_flags *flags, const char *word)
{
	bool is_view = *word == '{' || (*word == '-' && !options_have(report_common_options, word));

	if (*word == '-')
		TRY(refuse_missing_flag(missing_flags, word));
	if (is_view && options_have(report_filter_options, word))
		return ask_for(flags, ROWS_ANY, word);
	return ask_for(flags, is_view ? ROWS_CHOSEN : ROWS_SUMMARY, word);
}

static struct error *take_option(void *context, int code, const char *value)
{
	struct report_flags *flags = context;
	struct translation *opreport = &flags->opreport;

	/* perf takes the next word for the value of -g. */
	if (flags->follows_call_graph) {
		flags->follows_call_graph = false;
		if (code == OPTION_FOREIGN &&
		    (first_keyword(call_graph_styles, value) || begins_with_number(value)))
			return take_keywords(flags, call_graph_styles, value);
		TRY(ask_for(flags, ROWS_TREE, NULL));
	}
	switch (code) {
	case 's':
		return take_keywords(flags, sort_keys, value);
	case OPTION_NO_CHILDREN:
		return ask_for(flags, ROWS_ANY, NULL);
	case OPTION_CHILDREN:
		flags->with_children = true;
		return ask_for(flags, ROWS_ANY, NULL);
	case 'g':
		flags->follows_call_graph = !value;
		return value ? take_keywords(flags, call_graph_styles, value) : NULL;
	case OPTION_HEADER:
		return ask_for(flags, ROWS_CHOSEN, "--health");
	case 'c':
		return translation_add(opreport, "thread:%s", value);
	case OPTION_PID:
		return translation_add(opreport, "tgid:%s", value);
	case OPTION_TID:
		return translation_add(opreport, "tid:%s", value);
	case 'C':
		return translation_add_cpus(opreport, value);
	case 'd':
		return translation_add(opreport, "lib-image:%s", value);
	case 'S':
		TRY(translation_add(opreport, "--include-symbols=%s", value));
		return ask_for(flags, ROWS_FUNCTIONS, NULL);
	case OPTION_PERCENT_LIMIT:
		TRY(translation_add(opreport, "--threshold=%s", value));
		return ask_for(flags, ROWS_ANY, NULL);
	case 'i':
		return take_input(flags, value);
	case 'o':
		flags->is_export = strcmp(report_format_of_file(value), "text") != 0;
		return translation_add(opreport, "--output-file=%s", value);
	case OPTION_SYMFS:
		return translation_add(opreport, "--root=%s", value);
	case OPTION_FOREIGN:
		return take_foreign(flags, value);
	default:
		return NULL;
	}
}

static struct error *add_view(struct report_flags *flags)
{
	static const char *const views[ROWS_CHOSEN + 1] = {
		[ROWS_SUMMARY] = "--summary",
		[ROWS_ANY] = "--symbols",
		[ROWS_IMAGES] = "--images",
		[ROWS_PROCESSES] = "--processes",
		[ROWS_FUNCTIONS] = "--symbols",
		[ROWS_TREE] = "--tree",
		[ROWS_INVERTED_TREE] = "--tree=inverted",
	};

	if (flags->follows_call_graph)
		TRY(ask_for(flags, ROWS_TREE, NULL));
	if (flags->is_export && flags->rows == ROWS_SUMMARY)
		flags->rows = ROWS_CHOSEN;
	/* A tree has the children in any case. */
	if (flags->with_children && flags->rows != ROWS_TREE && flags->rows != ROWS_INVERTED_TREE)
		TRY(translation_add(&flags->opreport, "--inclusive"));
	return translation_add(&flags->opreport, "%s", views[flags->rows] ?: "--");
}

static int run(int argc, const char **argv)
{
	static const struct syntax syntax = {
		.options = options,
		.flags = SYNTAX_TAKES_FOREIGN,
		.synopsis = "[OPTION...] [DIR] [SPECIFICATION...]",
		.notes =
			"The specifications of opreport work too, and so does each of its options whose\nname is not listed above, such as -l, --tree and --format.\n",
		.examples = "  opscope report\n"
			    "  opscope report -i /tmp/run --no-children --percent-limit 1\n"
			    "  opscope report -o profile.html\n",
		.take_option = take_option,
	};
	struct report_flags flags = {};
	const char **none;
	struct error *err = options_parse(&syntax, argc, argv, &flags, &none);
	int status = command_status(err ?: add_view(&flags)) ?:
			     command_run("opreport", &flags.opreport.words);

	translation_free(&flags.opreport);
	return status;
}

DEFINE_SUBCOMMAND(report, "show a profile, with the flags of perf report", run);
