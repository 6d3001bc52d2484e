// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --assembly: each function as objdump would list it, behind its samples. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/annotate/annotation.h"

static void write_image(const struct annotation *annotation, uint32_t image)
{
	annotation_write_margin(annotation, stdout, NULL);
	fputc('\n', stdout);
	annotation_write_margin(annotation, stdout, NULL);
	fputs("Disassembly of ", stdout);
	text_print_safely(stdout, annotation->profile->images.items[image].name);
	fputs(":\n", stdout);
}

static void write_label(const struct annotation *annotation, uint32_t id,
			const struct listing *listing)
{
	const struct profile_function *function = &annotation->profile->functions.items[id];
	const struct listing_line *last = vec_last(&listing->lines);
	uint64_t address = function->start + (last->shown_address - last->address);

	annotation_write_margin(annotation, stdout, NULL);
	printf("\n%0*" PRIx64 " <", address > UINT32_MAX ? 16 : 8, address);
	text_print_safely(stdout, function->name);
	fputs(">:", stdout);
	annotation_write_total(annotation, stdout, id);
	fputc('\n', stdout);
}

/* The first line from `index` on that has samples, or the number of lines. */
static size_t next_hot_line(const struct annotation *annotation, const struct listing *listing,
			    const struct costs *by_line, size_t index)
{
	while (index < listing->lines.count &&
	       weights_are_zero(annotation, costs_of(annotation, by_line, index)))
		index++;
	return index;
}

static void write_line(const struct annotation *annotation, const struct listing_line *line,
		       const uint64_t *weights)
{
	annotation_write_margin(annotation, stdout, weights);
	if (line->kind == LINE_INSTRUCTION)
		printf("%8" PRIx64 ":\t", line->shown_address);
	write_code(stdout, line->text);
	fputc_unlocked('\n', stdout);
}

static void write_gap(const struct annotation *annotation, size_t lines)
{
	if (!lines)
		return;
	annotation_write_margin(annotation, stdout, NULL);
	printf("/* ... %zu line%s without samples */\n", lines, lines > 1 ? "s" : "");
}

static void write_lines(const struct annotation *annotation, const struct listing *listing,
			const struct costs *by_line)
{
	size_t count = listing->lines.count, next = 0;
	size_t context = annotation->options->hot_only ? annotation->options->context : count;

	for (size_t hot = 0; (hot = next_hot_line(annotation, listing, by_line, hot)) < count;
	     hot++) {
		size_t first = MAX(next, hot - MIN(hot, context));

		write_gap(annotation, first - next);
		for (next = first; next < count && next <= hot + context; next++)
			write_line(annotation, &listing->lines.items[next],
				   costs_of(annotation, by_line, next));
	}
	write_gap(annotation, count - next);
}

static struct error *write_function(struct annotation *annotation, uint32_t id,
				    struct listing *listing, struct costs *by_line)
{
	size_t count;
	const uint32_t *frames = annotator_frames(annotation->annotator, id, &count);

	TRY(listing_of_instructions(annotation->annotator, id, annotation->options->source,
				    listing));
	TRY(costs_reset(annotation, by_line, listing->lines.count));
	for (size_t i = 0; i < count; i++)
		if (listing_line_of(listing, frames[i]) >= 0)
			weights_add(
				annotation,
				costs_of(annotation, by_line, listing_line_of(listing, frames[i])),
				costs_of(annotation, &annotation->by_frame, frames[i]));
	write_label(annotation, id, listing);
	write_lines(annotation, listing, by_line);
	return NULL;
}

struct error *annotation_write_assembly(struct annotation *annotation)
{
	CLEANUP(listing_free) struct listing listing = {};
	CLEANUP(costs_free) struct costs by_line = {};
	uint32_t image = 0;

	annotation_write_header(annotation, stdout);
	vec_for_each(id, &annotation->functions) {
		const struct profile_function *function =
			&annotation->profile->functions.items[*id];

		if (!weights_reach_threshold(annotation,
					     costs_of(annotation, &annotation->by_function, *id)))
			continue;
		if (function->image != image)
			write_image(annotation, image = function->image);
		TRY(write_function(annotation, *id, &listing, &by_line));
		if (ferror(stdout))
			break;
	}
	if (!image)
		notify(annotation->notifier,
		       "note: no function has %g%% of the samples; lower --threshold.",
		       annotation->request->threshold);
	return NULL;
}
