// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/page/listings.h"

#include <inttypes.h>

#include "report/annotate/listing.h"
#include "report/formats/export.h"

#define FUNCTIONS_MAX 500
#define LINES_MAX 100000 /* in all; they pack to under a megabyte */
#define TAB_WIDTH 8

struct candidate {
	uint32_t function;
	double share; /* summed over the events */
};

typedef VEC(struct candidate) candidate_list;

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->function, b->function);
}

static struct error *rank_functions(const struct profile *profile, candidate_list *candidates)
{
	TRY_ALLOC(vec_resize(candidates, profile->functions.count));
	vec_for_each(cell, &profile->cells) {
		uint32_t function = profile_frame_of(profile, cell->stack)->function;

		candidates->items[function].function = function;
		candidates->items[function].share += percent_of(
			cell->cost.weight, profile->events.items[cell->event].total.weight);
	}
	vec_sort(candidates, compare_candidates);
	return NULL;
}

static struct error *write_text(struct json *json, const char *text)
{
	CLEANUP(buffer_free) struct buffer line = {};

	for (; *text; text++) {
		do
			put_u8(&line, *text == '\t' ? ' ' : *text);
		while (*text == '\t' && line.bytes.count % TAB_WIDTH && !line.failed);
	}
	put_u8(&line, '\0');
	TRY_ALLOC(!line.failed);
	json_text(json, NULL, (const char *)line.bytes.items);
	return NULL;
}

/* Each line is its number or address, and its text. */
static struct error *write_listing(struct json *json, uint32_t function,
				   const struct listing *listing)
{
	const struct listing_line *first = listing->lines.items;

	json_open_object(json, NULL);
	json_number(json, "function", function);
	json_text(json, "file", first->kind == LINE_SOURCE ? first->source.file : NULL);
	json_open_array(json, "lines");
	vec_for_each(line, &listing->lines) {
		json_open_array(json, NULL);
		if (line->kind == LINE_INSTRUCTION)
			json_printf(json, NULL, "\"%" PRIx64 "\"", line->shown_address);
		else
			json_printf(json, NULL, "\"%u\"", line->source.line);
		TRY(write_text(json, line->text));
		json_close_array(json);
	}
	json_close_array(json);
	json_close_object(json);
	return NULL;
}

static struct error *find_listing(struct annotator *annotator, const struct profile *profile,
				  uint32_t id, struct listing *listing)
{
	const struct profile_function *function = &profile->functions.items[id];
	const struct session_image *image = &profile->images.items[function->image].recorded;

	listing_free(listing);
	if (function->kind == FUNCTION_UNKNOWN || function->is_inlined)
		return NULL;

	const struct image *file = symbolizer_open(profile->symbolizer, image);

	if (file)
		TRY(listing_of_source(annotator, id, listing));
	return listing->lines.count || !(function->code || (file && image_has_code(file))) ?
		       NULL :
		       listing_of_instructions(annotator, id, false, listing);
}

static void place_frames(struct page_side *side, const struct annotator *annotator,
			 uint32_t function, const struct listing *listing)
{
	size_t count;
	const uint32_t *frames = annotator_frames(annotator, function, &count);

	for (size_t i = 0; i < count; i++)
		side->frame_lines.items[frames[i]] = listing_line_of(listing, frames[i]) + 1;
}

static struct error *write_listings(struct json *json, struct page_side *side,
				    const struct report *report, struct annotator *annotator)
{
	CLEANUP(vec_free) candidate_list candidates = {};
	CLEANUP(listing_free) struct listing listing = {};
	CLEANUP(u64_map_free) struct u64_map listed = {};
	size_t lines = 0;

	TRY(rank_functions(side->profile, &candidates));
	json_open_array(json, "listings");
	vec_for_each(candidate, &candidates) {
		uint32_t shown = side->map.functions.items[candidate->function];

		if (!candidate->function || listed.count == FUNCTIONS_MAX)
			break;
		progress_update(report->request->progress, "annotating", listed.count,
				MIN(candidates.count, FUNCTIONS_MAX));
		/* A comparison makes one of the functions that share a name. */
		if (u64_map_get(&listed, shown))
			continue;
		TRY(find_listing(annotator, side->profile, candidate->function, &listing));
		if (!listing.lines.count)
			continue;
		lines += listing.lines.count;
		if (lines > LINES_MAX && listed.count)
			break;
		TRY_ALLOC(u64_map_set(&listed, shown, 1));
		place_frames(side, annotator, candidate->function, &listing);
		TRY(write_listing(json, shown, &listing));
	}
	json_close_array(json);
	return NULL;
}

/* What the annotator tells goes on the page as well. */
struct warnings {
	struct notifier notifier;
	string_list lines;
	struct arena strings;
	bool has_failed;
};

static void warnings_free(struct warnings *warnings)
{
	vec_free(&warnings->lines);
	arena_free(&warnings->strings);
}

static void keep_warning(const struct notifier *self, const char *text)
{
	struct warnings *warnings = container_of(self, struct warnings, notifier);
	const char *copy = arena_strdup(&warnings->strings, text);

	warnings->has_failed |= !copy || !vec_push(&warnings->lines, copy);
}

struct error *page_write_listings(struct json *json, struct page_side *side,
				  const struct report *report)
{
	CLEANUP(warnings_free) struct warnings warnings = { .notifier = { keep_warning } };
	AUTO(annotator_destroy) struct annotator *annotator = NULL;

	TRY_ALLOC(vec_resize(&side->frame_lines, side->profile->frames.count));
	TRY(annotator_create(side->profile, report->request, NULL, &warnings.notifier, &annotator));
	TRY(write_listings(json, side, report, annotator));
	TRY_ALLOC(!warnings.has_failed);
	json_open_array(json, "listing_warnings");
	vec_for_each(line, &warnings.lines) {
		notify(report->notifier, "%s", *line);
		json_text(json, NULL, *line);
	}
	json_close_array(json);
	return NULL;
}
