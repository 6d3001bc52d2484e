// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/views/writers.h"
#include "report/analysis/activity.h"
#include "report/analysis/ranking.h"
#include "report/page/page.h"
#include "report/views/calls_view.h"

#define TABLE(format_name, table_view, function) \
	{ \
		.format = (format_name), .view = (table_view), .adjust_needs = table_needs, \
		.write = (function) \
	}

#define WAITS(format_name, function) \
	{ \
		.format = (format_name), .view = VIEW_WAITS, .write = (function), .needs = { \
			.detail = DETAIL_WAITS, \
			.accepts_no_samples = true \
		} \
	}

#define OF_TWO(format_name, table_view, details, function) \
	{ \
		.format = (format_name), .view = (table_view), .needs = { .detail = (details) }, \
		.adjust_needs = table_needs, .write = (function), .takes_baseline = true \
	}

static const struct writer writers[] = {
	TABLE("text", VIEW_IMAGES, write_images_text),
	TABLE("text", VIEW_SYMBOLS, write_symbols_text),
	TABLE("text", VIEW_CALLGRAPH, write_callgraph_text),
	TABLE("text", VIEW_TREE, write_tree_text),
	WAITS("text", write_waits_text),
	WAITS("csv", write_waits_csv),
	WAITS("folded", write_waits_folded),
	TABLE("csv", VIEW_IMAGES, write_images_csv),
	TABLE("csv", VIEW_SYMBOLS, write_symbols_csv),
	TABLE("csv", VIEW_CALLGRAPH, write_callgraph_csv),
	TABLE("csv", VIEW_TREE, write_tree_csv),
	TABLE("text", VIEW_RATIOS, write_ratios_text),
	TABLE("csv", VIEW_RATIOS, write_ratios_csv),
	OF_TWO("text", VIEW_DIFFERENCE, 0, write_symbols_text),
	OF_TWO("csv", VIEW_DIFFERENCE, 0, write_difference_csv),
	OF_TWO("text", VIEW_COMPARISON, DETAIL_SESSIONS, write_comparison_text),
	OF_TWO("csv", VIEW_COMPARISON, DETAIL_SESSIONS, write_comparison_csv),
	{ "xml", VIEW_SYMBOLS, .needs = { .detail = DETAIL_ALL_COLUMNS },
	  .adjust_needs = table_needs, .write = write_xml },
	{ "xml", VIEW_CALLGRAPH, .needs = { .detail = DETAIL_ALL_COLUMNS },
	  .adjust_needs = table_needs, .write = write_xml },
	{ "text", VIEW_CALLS, .write = write_calls_text, .takes_baseline = true },
	{ "csv", VIEW_CALLS, .write = write_calls_csv, .takes_baseline = true },
	{ "json", VIEW_CALLS, .write = write_calls_json, .takes_baseline = true },
	{ "text", VIEW_CALLS_GRAPH, .write = write_calls_text },
	{ "csv", VIEW_CALLS_GRAPH, .write = write_calls_csv },
	{ "json", VIEW_CALLS_GRAPH, .write = write_calls_json },
	{ "text", VIEW_HEALTH, .needs = { .accepts_no_samples = true },
	  .write = write_health_text },
	{ "csv", VIEW_HEALTH, .needs = { .accepts_no_samples = true }, .write = write_health_csv },
	{ "text", VIEW_SESSIONS, .write = write_sessions_text },
	{ "csv", VIEW_SESSIONS, .write = write_sessions_csv },
	{ "folded", VIEW_WHOLE, .needs = { .detail = DETAIL_STACKS | DETAIL_THREAD_NAMES },
	  .write = write_folded },
	{ "text", VIEW_ACTIVITY, .needs = { .drops_hidden_cells = true },
	  .adjust_needs = activity_needs, .write = write_activity_text },
	{ "csv", VIEW_ACTIVITY, .needs = { .drops_hidden_cells = true },
	  .adjust_needs = activity_needs, .write = write_activity_csv },
	{ "html", VIEW_WHOLE, .needs = { .detail = DETAIL_WAITS }, .adjust_needs = page_needs,
	  .write = write_page, .takes_baseline = true, .takes_calls = true },
	{ "json", VIEW_WHOLE, .needs = { .detail = DETAIL_WAITS }, .adjust_needs = json_needs,
	  .write = write_json },
	{ "pprof", VIEW_WHOLE,
	  .needs = { .detail = DETAIL_STACKS | DETAIL_ADDRESSES | DETAIL_THREADS },
	  .write = write_pprof },
	{ "callgrind", VIEW_WHOLE, .needs = { .detail = DETAIL_STACKS | DETAIL_ADDRESSES },
	  .write = write_callgrind },
};

static bool serves(const struct writer *writer, enum view view)
{
	if (writer->view != VIEW_WHOLE)
		return writer->view == view;
	if (view == VIEW_WAITS)
		return writer->needs.detail & DETAIL_WAITS;
	return view != VIEW_HEALTH && view != VIEW_RATIOS && view != VIEW_SESSIONS &&
	       !view_is_of_calls(view);
}

struct error *writer_find(const struct layout *layout, const struct writer **writer)
{
	struct choice formats[ARRAY_SIZE(writers) + 1] = {};
	size_t count = 0;
	unsigned int index = 0;

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		if (serves(&writers[i], layout->view))
			formats[count++] = (struct choice){ writers[i].format, i };

	struct error *err = choose(formats, "--format", layout->format, &index);

	for (size_t i = 0; err && i < ARRAY_SIZE(writers); i++) {
		if (!strcmp(writers[i].format, layout->format)) {
			AUTO(error_free) struct error *unknown = err;

			return error_hint(
				error_new("this view cannot be written as %s", layout->format),
				"%s", unknown->hint);
		}
	}
	TRY(err);
	*writer = &writers[index];
	return NULL;
}
