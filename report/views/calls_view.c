// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/views/calls_view.h"

#include "lib/base/text.h"

static struct error *nothing_found(const struct request *request, const struct spec *spec)
{
	CLEANUP(arena_free) struct arena strings = {};
	CLEANUP(vec_free) string_list directories = {};
	CLEANUP(probe_file_list_free) probe_file_list files = {};

	TRY(spec_list_sessions(spec, request->session_dir, &strings, &directories));
	vec_for_each(directory, &directories)
		TRY(session_list_probe_files(*directory, &files));
	if (files.count)
		return error_hint(error_new("no readable probe data matches the specification"),
				  "opreport --calls without one lists the processes");
	return error_hint(
		error_new("no probe data in %s", directories.items[0]),
		"run a program that is built with -finstrument-functions or -DOPPROBE, and "
		"linked with -lopprobe; if only its libraries are, add LD_PRELOAD=libopprobe.so.1");
}

bool calls_can_select(const struct request *request, const struct spec *spec)
{
	return !spec->values[SPEC_TIME].count && !spec->values[SPEC_CPU].count &&
	       !spec->values[SPEC_CORE].count && request->separation != SEPARATE_CPU &&
	       request->separation != SEPARATE_CORE;
}

struct error *calls_load_view(const struct request *request, const struct spec *spec,
			      const struct notifier *notifier, struct calls **out)
{
	AUTO(calls_destroy) struct calls *calls = NULL;

	if (!calls_can_select(request, spec))
		return error_hint(error_new("probe data is not kept by time, CPU or core type"),
				  "select by process, thread or image");
	TRY(calls_load(request, spec, notifier, &calls));
	if (!calls->processes.count)
		return nothing_found(request, spec);
	*out = TAKE(calls);
	return NULL;
}

const char *calls_at_least(unsigned int doubts)
{
	static const char *const words[] = { "", "count", "time", "count time" };

	return words[doubts & (DOUBT_COUNT | DOUBT_TIME)];
}

const char *calls_image_name(const struct report *report, const char *path)
{
	return report->layout->long_filenames ? path : text_base_name(path);
}

static int compare_by(enum sort_key key, const struct order *order, const struct call_function *a,
		      const struct call_function *b)
{
	switch (key) {
	case SORT_SAMPLE:
		return (order->by_inclusive ? COMPARE(b->total, a->total) : 0) ?: COMPARE(a, b);
	case SORT_IMAGE:
		return strcmp(text_base_name(a->image_name), text_base_name(b->image_name));
	case SORT_SYMBOL:
		return strcmp(a->name, b->name);
	case SORT_VMA:
		return COMPARE(a->address, b->address);
	default:
		return 0;
	}
}

static int compare_functions(const void *first, const void *second, void *context)
{
	const struct call_function *a = *(const struct call_function *const *)first;
	const struct call_function *b = *(const struct call_function *const *)second;
	const struct order *order = context;
	int result = 0;

	for (size_t i = 0; !result && i <= order->key_count; i++)
		result = compare_by(i < order->key_count ? order->keys[i] : SORT_SAMPLE, order, a,
				    b);
	return COMPARE(a->group, b->group) ?: order->is_reversed ? -result : result;
}

struct error *calls_list_functions(const struct report *report, function_list *list)
{
	vec_for_each(function, &report->calls->functions)
		if (!function->is_hidden)
			TRY_ALLOC(vec_push(list, function));
	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_functions,
			(void *)&report->layout->order);
	return NULL;
}
