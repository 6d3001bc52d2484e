// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/opreport_live.h"
#include "cli/report/report_options.h"
#include "cli/shell/quantity.h"
#include "lib/base/text.h"
#include "report/report.h"

/* Options with a short name have that as their code. */
enum {
	OPTION_FORMAT = 0x100,
	OPTION_TREE,
	OPTION_INCLUSIVE,
	OPTION_RATIOS,
	OPTION_COMPARE,
	OPTION_WAITS,
	OPTION_CALLS,
	OPTION_ACTIVITY,
	OPTION_LIVE,
	OPTION_HEALTH,
	OPTION_SESSIONS
};

static const struct poptOption view_options[] = {
	{ "symbols", 'l', POPT_ARG_NONE, NULL, 'l', "a row for each function", NULL },
	{ "details", 'd', POPT_ARG_NONE, NULL, 'd', "and one for each address in it", NULL },
	{ "callgraph", 'c', POPT_ARG_NONE, NULL, 'c', "each function's callers and callees", NULL },
	{ "tree", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, OPTION_TREE,
	  "the tree of calls, top-down or from the hot functions up", "inverted" },
	{ "ratios", 0, POPT_ARG_NONE, NULL, OPTION_RATIOS,
	  "instructions per cycle and miss rates of each function", NULL },
	{ "compare", 0, POPT_ARG_NONE, NULL, OPTION_COMPARE,
	  "what changed from { OLD } to { NEW }, with 95% intervals", NULL },
	{ "activity", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, OPTION_ACTIVITY,
	  "a chart of each thread's samples in each interval", "MS" },
	{ "live", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, OPTION_LIVE,
	  "the hottest functions of a running session, anew every 2 seconds", "SECONDS" },
	{ "waits", 0, POPT_ARG_NONE, NULL, OPTION_WAITS,
	  "when and why threads did not run, if recorded with --off-cpu", NULL },
	{ "calls", 0, POPT_ARG_NONE, NULL, OPTION_CALLS,
	  "exact calls and timers from libopprobe; with -c, their graph", NULL },
	{ "health", 0, POPT_ARG_NONE, NULL, OPTION_HEALTH,
	  "samples lost, stacks cut and why, and the overhead", NULL },
	{ "sessions", 0, POPT_ARG_NONE, NULL, OPTION_SESSIONS,
	  "the sessions that there are, with date, size and command", NULL },
	POPT_TABLEEND
};

static const struct poptOption layout_options[] = {
	{ "format", 0, POPT_ARG_STRING, NULL, OPTION_FORMAT,
	  "text (default), csv, xml, html, json, folded, pprof or callgrind", "NAME" },
	{ "xml", 'X', POPT_ARG_NONE, NULL, 'X', "the same as --format=xml", NULL },
	{ "output-file", 'o', POPT_ARG_STRING, NULL, 'o', "write to this file", "FILE" },
	{ "inclusive", 0, POPT_ARG_NONE, NULL, OPTION_INCLUSIVE,
	  "add each function's cost with all that it called", NULL },
	{ "inline", 0, POPT_ARG_NONE, NULL, REPORT_OPTION_INLINE,
	  "show inlined functions as if they had been called", NULL },
	{ "debug-info", 'g', POPT_ARG_NONE, NULL, 'g', "add source file and line", NULL },
	{ "show-address", 'w', POPT_ARG_NONE, NULL, 'w', "add link-time addresses", NULL },
	{ "accumulated", 'a', POPT_ARG_NONE, NULL, 'a', "add running totals", NULL },
	{ "global-percent", '%', POPT_ARG_NONE, NULL, '%',
	  "give nested rows as percentages of all samples", NULL },
	{ "long-filenames", 'f', POPT_ARG_NONE, NULL, 'f', "show full paths", NULL },
	{ "no-header", 'n', POPT_ARG_NONE, NULL, 'n', "leave out the header and titles", NULL },
	{ "sort", 's', POPT_ARG_STRING, NULL, 's', "sample, image, app-name, symbol, debug, vma",
	  "KEYS" },
	{ "reverse-sort", 'r', POPT_ARG_NONE, NULL, 'r', "reverse the order", NULL },
	POPT_TABLEEND
};

static const struct poptOption options[] = {
	INCLUDE_OPTIONS(view_options, "Views (default: a row for each image):"),
	INCLUDE_OPTIONS(layout_options, "Layout:"),
	INCLUDE_OPTIONS(report_filter_options, "Rows and columns:"),
	INCLUDE_OPTIONS(report_common_options, "Sessions and binaries:"), POPT_TABLEEND
};

static const char examples[] =
	"  opreport -l -t 1 process:sqlite3           its functions from 1% up\n"
	"  opreport --tree -t 5 time:2s-3s            where that second went\n"
	"  opreport --format=folded | flamegraph.pl > flames.svg\n"
	"  opreport --compare { session:a1,a2,a3 } { session:b1,b2,b3 }\n";

struct settings {
	struct layout layout;
	const char *view_option; /* the one that chose the view */
	bool symbols, calls;
};

static struct error *incompatible(const char *option, const char *other)
{
	return error_hint(error_new("%s is incompatible with %s", option, other),
			  "give one of them");
}

static struct error *set_view(struct settings *settings, enum view view, const char *option)
{
	if (settings->view_option && settings->layout.view != view)
		return incompatible(option, settings->view_option);
	settings->layout.view = view;
	settings->view_option = option;
	return NULL;
}

static struct error *take_tree(struct settings *settings, const char *direction)
{
	static const struct choice directions[] = { { "top-down", false },
						    { "inverted", true },
						    {} };
	unsigned int is_inverted = false;

	if (direction)
		TRY(choose(directions, "--tree", direction, &is_inverted));
	settings->layout.is_inverted = is_inverted;
	return set_view(settings, VIEW_TREE, "--tree");
}

/* A bare number is in `unit`. */
static struct error *take_interval(struct settings *settings, enum view view, const char *option,
				   const char *text, const char *unit)
{
	if (text) {
		bool is_bare = !text[strspn(text, "0123456789.")];
		CLEANUP(free_auto) char *duration = text_printf("%s%s", text, is_bare ? unit : "");
		uint64_t nanoseconds = 0;

		TRY_ALLOC(duration);

		struct error *err = parse_duration(duration, option, &nanoseconds);

		if (err)
			return error_hint(
				err, "give a number of %s, or a time from 1ms such as 500ms or 2s",
				strcmp(unit, "ms") ? "seconds" : "milliseconds");
		settings->layout.interval_us = (nanoseconds + NSEC_PER_USEC / 2) / NSEC_PER_USEC;
	}
	return set_view(settings, view, option);
}

static struct error *take_option(void *context, int code, const char *argument)
{
	struct settings *settings = context;
	struct layout *layout = &settings->layout;

	switch (code) {
	case 'c':
		return set_view(settings, VIEW_CALLGRAPH, "--callgraph");
	case 'd':
		layout->details = layout->show_address = true;
		return set_view(settings, VIEW_SYMBOLS, "--details");
	case OPTION_TREE:
		return take_tree(settings, argument);
	case OPTION_RATIOS:
		return set_view(settings, VIEW_RATIOS, "--ratios");
	case OPTION_COMPARE:
		return set_view(settings, VIEW_COMPARISON, "--compare");
	case OPTION_ACTIVITY:
		return take_interval(settings, VIEW_ACTIVITY, "--activity", argument, "ms");
	case OPTION_LIVE:
		return take_interval(settings, VIEW_LIVE, "--live", argument, "s");
	case OPTION_WAITS:
		return set_view(settings, VIEW_WAITS, "--waits");
	case OPTION_HEALTH:
		return set_view(settings, VIEW_HEALTH, "--health");
	case OPTION_SESSIONS:
		return set_view(settings, VIEW_SESSIONS, "--sessions");
	case 's':
		return order_parse(&layout->order, argument);
	case OPTION_FORMAT:
	case 'X':
		layout->format = code == 'X' ? "xml" : argument;
		return NULL;
	case 'o':
		layout->output_path = argument;
		return NULL;
	default:
		settings->symbols |= code == 'l';
		settings->calls |= code == OPTION_CALLS;
		layout->inclusive |= code == OPTION_INCLUSIVE;
		layout->debug_info |= code == 'g';
		layout->show_address |= code == 'w';
		layout->accumulated |= code == 'a';
		layout->global_percent |= code == '%';
		layout->long_filenames |= code == 'f';
		layout->no_header |= code == 'n';
		layout->order.is_reversed |= code == 'r';
		return NULL;
	}
}

static bool is_format(const struct layout *layout, const char *name)
{
	return !strcmp(layout->format, name);
}

static void imply_options(struct settings *settings, const struct request *request)
{
	struct layout *layout = &settings->layout;
	bool is_oprofile_difference = settings->symbols && !layout->inclusive;
	bool has_symbols = settings->symbols || layout->inclusive || request->shows_inlined ||
			   is_format(layout, "xml");

	if (!settings->view_option && request->has_baseline)
		layout->view = is_oprofile_difference ? VIEW_DIFFERENCE : VIEW_COMPARISON;
	else if (!settings->view_option && has_symbols)
		layout->view = VIEW_SYMBOLS;
	layout->long_filenames |= is_format(layout, "xml");
	layout->order.by_full_paths = layout->long_filenames;
	layout->order.by_inclusive = layout->inclusive;
}

/* The page has probe data in any case. */
static struct error *choose_calls_view(struct settings *settings)
{
	struct layout *layout = &settings->layout;

	if (settings->view_option && layout->view != VIEW_CALLGRAPH &&
	    layout->view != VIEW_COMPARISON)
		return incompatible("--calls", settings->view_option);
	if (layout->debug_info || layout->accumulated || layout->show_address)
		return incompatible("--calls", layout->debug_info  ? "--debug-info" :
					       layout->accumulated ? "--accumulated" :
								     "--show-address");
	if (!is_format(layout, "html"))
		layout->view = layout->view == VIEW_CALLGRAPH ? VIEW_CALLS_GRAPH : VIEW_CALLS;
	return NULL;
}

/* The first option given that means nothing without a row for each function, or NULL. */
static const char *option_for_symbols(const struct layout *layout, const struct request *request)
{
	return layout->debug_info	      ? "--debug-info" :
	       layout->show_address	      ? "--show-address" :
	       layout->accumulated	      ? "--accumulated" :
	       request->include_symbols.count ? "--include-symbols" :
	       request->exclude_symbols.count ? "--exclude-symbols" :
						NULL;
}

static struct error *check_options(const struct layout *layout, const struct request *request)
{
	bool is_xml = is_format(layout, "xml");
	bool is_table = is_format(layout, "text") || is_format(layout, "csv");

	if (is_table && layout->view == VIEW_IMAGES && option_for_symbols(layout, request))
		return error_hint(error_new("%s is meaningless without --symbols",
					    option_for_symbols(layout, request)),
				  "add -l");
	if (is_xml && (layout->accumulated || layout->global_percent))
		return incompatible(layout->accumulated ? "--accumulated" : "--global-percent",
				    "--xml");
	if (is_xml && request->has_baseline)
		return incompatible("a differential profile", "--xml");
	if (layout->global_percent &&
	    (layout->view == VIEW_SYMBOLS || layout->view == VIEW_DIFFERENCE) && !layout->details)
		return error_hint(error_new("--global-percent is meaningless with --symbols alone"),
				  "use it with -d, -c or the image summary");
	if (layout->view == VIEW_LIVE &&
	    (!is_format(layout, "text") || layout->output_path || request->has_baseline))
		return incompatible("--live", layout->output_path   ? "--output-file" :
					      request->has_baseline ? "a differential profile" :
								      "--format");
	if (is_format(layout, "pprof") && !layout->output_path && isatty(STDOUT_FILENO))
		return error_hint(error_new("--format=pprof is not for a terminal"),
				  "add -o profile.pb.gz");
	if (layout->view == VIEW_COMPARISON && !request->has_baseline)
		return error_hint(error_new("--compare needs two profiles"),
				  "add { session:OLD } { session:NEW }");
	return NULL;
}

static struct error *run(void *context, const struct report_invocation *invocation)
{
	const struct request *request = &invocation->request;
	struct settings *settings = context;
	struct layout *layout = &settings->layout;

	layout->command_line = invocation->command_line;
	imply_options(settings, request);
	if (settings->calls)
		TRY(choose_calls_view(settings));
	TRY(check_options(layout, request));
	/* Eclipse, which reads the XML, logs anything on stderr as an error. */
	if (invocation->has_default_session_dir && !is_format(layout, "xml"))
		notify(invocation->notifier, "Using %s/samples/ for samples directory.",
		       request->session_dir);
	if (layout->view == VIEW_LIVE)
		return opreport_live(request,
				     layout->interval_us * NSEC_PER_USEC ?: 2 * NSEC_PER_SEC);
	return report_run(request, layout, invocation->notifier);
}

static int opreport_main(int argc, const char **argv)
{
	static const struct report_tool tool = { options, examples, take_option, run };
	struct settings settings = { .layout.format = "text" };

	return report_tool_main(&tool, &settings, argc, argv);
}

DEFINE_COMMAND(opreport, "report where the samples of a session fell", opreport_main);
