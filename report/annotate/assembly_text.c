// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --assembly: each function as objdump would list it, behind its samples. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/annotate/sheet.h"

static void write_image(const struct sheet *sheet, uint32_t image)
{
	sheet_write_margin(sheet, stdout, NULL);
	fputc('\n', stdout);
	sheet_write_margin(sheet, stdout, NULL);
	fputs("Disassembly of ", stdout);
	text_print_safely(stdout, sheet->profile->images.items[image].name);
	fputs(":\n", stdout);
}

static void write_label(const struct sheet *sheet, uint32_t id, const struct listing *listing)
{
	const struct profile_function *function = &sheet->profile->functions.items[id];
	const struct listing_line *last = vec_last(&listing->lines);
	uint64_t address = function->start + (last->shown_address - last->address);

	sheet_write_margin(sheet, stdout, NULL);
	printf("\n%0*" PRIx64 " <", address > UINT32_MAX ? 16 : 8, address);
	text_print_safely(stdout, function->name);
	fputs(">:", stdout);
	sheet_write_total(sheet, stdout, id);
	fputc('\n', stdout);
}

static struct error *write_function(struct sheet *sheet, uint32_t id, struct listing *listing,
				    struct costs *by_line)
{
	size_t count;
	const uint32_t *frames = annotator_frames(sheet->annotator, id, &count);

	TRY(listing_of_instructions(sheet->annotator, id, sheet->options->source, listing));
	TRY(costs_reset(sheet, by_line, listing->lines.count));
	for (size_t i = 0; i < count; i++)
		if (listing_line_of(listing, frames[i]) >= 0)
			weights_add(sheet,
				    costs_of(sheet, by_line, listing_line_of(listing, frames[i])),
				    costs_of(sheet, &sheet->by_frame, frames[i]));
	write_label(sheet, id, listing);
	vec_for_each(line, &listing->lines) {
		sheet_write_margin(sheet, stdout,
				   costs_of(sheet, by_line, line - listing->lines.items));
		if (line->kind == LINE_INSTRUCTION)
			printf("%8" PRIx64 ":\t", line->shown_address);
		write_code(stdout, line->text);
		fputc_unlocked('\n', stdout);
	}
	return NULL;
}

struct error *sheet_write_assembly(struct sheet *sheet)
{
	CLEANUP(listing_free) struct listing listing = {};
	CLEANUP(costs_free) struct costs by_line = {};
	uint32_t image = 0;

	sheet_write_header(sheet, stdout);
	vec_for_each(id, &sheet->functions) {
		const struct profile_function *function = &sheet->profile->functions.items[*id];

		if (!weights_reach_threshold(sheet, costs_of(sheet, &sheet->by_function, *id)))
			continue;
		if (function->image != image)
			write_image(sheet, image = function->image);
		TRY(write_function(sheet, *id, &listing, &by_line));
		if (ferror(stdout))
			break;
	}
	if (!image)
		notify(sheet->notifier,
		       "note: no function has %g%% of the samples; lower --threshold.",
		       sheet->request->threshold);
	return NULL;
}
