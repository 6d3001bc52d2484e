// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/layout.h"

#include <string.h>

static const struct choice sort_keys[] = {
	{ "sample", SORT_SAMPLE },
	{ "image", SORT_IMAGE },
	{ "app-name", SORT_APPLICATION },
	{ "symbol", SORT_SYMBOL },
	{ "debug", SORT_DEBUG },
	{ "vma", SORT_VMA },
	{},
};

struct error *order_parse(struct order *order, const char *list)
{
	CLEANUP(arena_free) struct arena strings = {};
	CLEANUP(vec_free) string_list names = {};

	TRY(string_list_split(&names, &strings, list));
	vec_for_each(name, &names) {
		unsigned int key = 0;

		TRY(choose(sort_keys, "--sort", *name, &key));
		if (!memchr(order->keys, key, order->key_count))
			order->keys[order->key_count++] = key;
	}
	return NULL;
}

void layout_tell_ignored(const struct layout *layout, const struct request *request,
			 unsigned int honoured, const char *report_name,
			 const struct notifier *notifier)
{
	/* --separate and --merge also decide which samples -x and image: select. */
	bool separates_to_select =
		request->exclude_dependent || !spec_selects_all_images(&request->spec);
	const struct {
		unsigned int option;
		bool is_given;
		const char *name;
	} options[] = {
		{ TAKES_SYMBOLS, layout->symbols, "--symbols (-l)" },
		{ TAKES_DETAILS, layout->details, "--details (-d)" },
		{ TAKES_INCLUSIVE, layout->inclusive, "--inclusive" },
		{ TAKES_INLINE, request->shows_inlined, "--inline" },
		{ TAKES_DEBUG_INFO, layout->debug_info, "--debug-info (-g)" },
		{ TAKES_ADDRESS, layout->show_address && !layout->details, "--show-address (-w)" },
		{ TAKES_ACCUMULATED, layout->accumulated, "--accumulated (-a)" },
		{ TAKES_GLOBAL_PERCENT, layout->global_percent, "--global-percent (-%)" },
		{ TAKES_LONG_FILENAMES, layout->long_filenames, "--long-filenames (-f)" },
		{ TAKES_NO_HEADER, layout->no_header, "--no-header (-n)" },
		{ TAKES_REVERSE, layout->order.is_reversed, "--reverse-sort (-r)" },
		{ TAKES_THRESHOLD, request->threshold > 0, "--threshold (-t)" },
		{ TAKES_SYMBOL_LISTS, request->include_symbols.count, "--include-symbols (-i)" },
		{ TAKES_SYMBOL_LISTS, request->exclude_symbols.count, "--exclude-symbols (-e)" },
		{ TAKES_EXCLUDE_DEPENDENT, request->exclude_dependent, "--exclude-dependent (-x)" },
		{ TAKES_SEPARATE, request->separation && !separates_to_select, "--separate" },
		{ TAKES_SEPARATE, request->merged && !separates_to_select, "--merge (-m)" },
		{ TAKES_DEMANGLE, request->demangling != DEMANGLE_NORMAL, "--demangle (-D)" },
		{ TAKES_SPECS, !spec_selects_everything(&request->spec), "selecting samples" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].is_given && !(honoured & options[i].option))
			notify(notifier, "note: %s has no effect on %s", options[i].name,
			       report_name);
	for (size_t i = 0; i < layout->order.key_count; i++)
		if (!(honoured & TAKES_SORT(layout->order.keys[i])))
			notify(notifier, "note: --sort (-s) by %s has no effect on %s",
			       sort_keys[layout->order.keys[i]].name, report_name);
}
