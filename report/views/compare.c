// SPDX-License-Identifier: GPL-2.0-or-later
/* --compare, as text and CSV. */
#include "report/analysis/comparison.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "report/formats/csv.h"
#include "report/formats/text.h"
#include "report/views/writers.h"

#define WIDTH_AMOUNT 14
#define WIDTH_CHANGE 10
#define WIDTH_SHARE 7

static const char *verdict_text(const struct compared_row *row)
{
	static const char *const texts[][2] = {
		[VERDICT_NONE] = { "-", "-" },
		[VERDICT_DOUBTFUL] = { "down?", "up?" },
		[VERDICT_CHANGED] = { "down", "up" },
	};

	return texts[row->verdict][row->change.amount > 0];
}

static double share(const struct compared_event *compared, const struct compared_row *row,
		    enum side side)
{
	double total = compared->total.sides[side].mean;

	return total > 0 ? 100 * row->sides[side].mean / total : 0;
}

static bool is_time(const struct compared_event *compared)
{
	return compared->event->unit == UNIT_NANOSECONDS;
}

static const char *explain_intervals(const struct compared_event *compared)
{
	uint32_t old = compared->total.sides[SIDE_OLD].count,
		 new = compared->total.sides[SIDE_NEW].count;

	if (old == 1 && new == 1)
		return "With one session a side only sampling noise is known, not how much runs vary.\n"
		       "Record repeats, and give them as { session:a1,a2,a3 } { session:b1,b2,b3 }.";
	if (old == 1 || new == 1)
		return "Of the side with one session only sampling noise is known; it is taken to vary as the other does.";
	return "The intervals cover how much the runs vary, and sampling noise.";
}

static void write_titles(struct text_line *line, const struct compared_event *compared,
			 bool is_inclusive)
{
	static const char *const amounts[] = { "old", "new", "change", "+/- (95%)" };

	text_print_safely(line->out, compared->event->name);
	fprintf(line->out, ": mean %s%s per session, of %" PRIu32 " old and %" PRIu32 " new\n%s\n",
		is_inclusive ? "inclusive " : "", is_time(compared) ? "milliseconds" : "events",
		compared->total.sides[SIDE_OLD].count, compared->total.sides[SIDE_NEW].count,
		explain_intervals(compared));
	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		text_cell(line, WIDTH_AMOUNT, amounts[i]);
	text_cell(line, WIDTH_CHANGE, "change %");
	text_cell(line, WIDTH_SHARE, "old %");
	text_cell(line, WIDTH_SHARE, "new %");
	text_cell(line, WIDTH_NUMBER, "verdict");
	text_cell(line, WIDTH_IMAGE, "image name");
	text_cell(line, 0, "symbol name");
	text_end_line(line);
}

static void write_text_row(struct text_line *line, const struct compared_event *compared,
			   const struct compared_row *row)
{
	double unit = is_time(compared) ? NSEC_PER_MSEC : 1, old = row->sides[SIDE_OLD].mean;
	int decimals = is_time(compared) ? 2 : 0;

	for (int side = 0; side < SIDE_COUNT; side++)
		text_cell_printf(line, WIDTH_AMOUNT, "%.*f", decimals,
				 row->sides[side].mean / unit);
	text_cell_printf(line, WIDTH_AMOUNT, "%+.*f", decimals, row->change.amount / unit);
	text_cell_printf(line, WIDTH_AMOUNT, "%.*f", decimals, row->change.margin / unit);
	if (old > 0)
		text_cell_printf(line, WIDTH_CHANGE, "%+.2f", 100 * row->change.amount / old);
	else
		text_cell(line, WIDTH_CHANGE, "+++");
	for (int side = 0; side < SIDE_COUNT; side++)
		text_cell_printf(line, WIDTH_SHARE, "%.2f", share(compared, row, side));
	text_cell(line, WIDTH_NUMBER, verdict_text(row));
	text_cell(line, WIDTH_IMAGE, *row->image ? row->image : "-");
	text_cell(line, 0, row->name);
	if (row->is_inlined)
		text_cell(line, 0, INLINED_TAG);
	text_end_line(line);
}

struct error *write_comparison_text(const struct report *report)
{
	CLEANUP(comparison_free) struct comparison comparison = {};
	struct text_line line = { .out = report->out };

	TRY(comparison_make(&comparison, report));
	vec_for_each(compared, &comparison.events) {
		if (compared != comparison.events.items)
			text_end_line(&line);
		if (!report->layout->no_header)
			write_titles(&line, compared, report->layout->inclusive);
		write_text_row(&line, compared, &compared->total);
		vec_for_each(row, &compared->rows)
			write_text_row(&line, compared, row);
	}
	return NULL;
}

static void write_csv_row(struct csv *csv, const struct compared_event *compared,
			  const struct compared_row *row)
{
	const struct measurements *old = &row->sides[SIDE_OLD], *new = &row->sides[SIDE_NEW];
	const struct change *change = &row->change;

	csv_text(csv, compared->event->name);
	csv_printf(csv, "%" PRIu32 ",%" PRIu32 ",%.1f,%.1f,%.1f,%.1f,%.1f", old->count, new->count,
		   old->mean, new->mean, change->amount, change->amount - change->margin,
		   change->amount + change->margin);
	if (old->mean > 0)
		csv_printf(csv, "%.4f", 100 * change->amount / old->mean);
	else
		csv_text(csv, "");
	csv_printf(csv, "%.4f,%.4f", share(compared, row, SIDE_OLD),
		   share(compared, row, SIDE_NEW));
	csv_text(csv, row->verdict ? verdict_text(row) : "");
	csv_text(csv, row->image);
	csv_text(csv, row->name);
	csv_end_line(csv);
}

struct error *write_comparison_csv(const struct report *report)
{
	CLEANUP(comparison_free) struct comparison comparison = {};
	struct csv csv = { .out = report->out };

	TRY(comparison_make(&comparison, report));
	if (report->baseline->sessions.count == 1 || report->profile->sessions.count == 1)
		notify(report->notifier, "note: of a side with one session only sampling noise is "
					 "known, not how much its runs vary");
	if (!report->layout->no_header)
		fputs("event,old_sessions,new_sessions,old_events,new_events,change,change_low,"
		      "change_high,change_percent,old_percent,new_percent,verdict,image,symbol\n",
		      report->out);
	vec_for_each(compared, &comparison.events) {
		write_csv_row(&csv, compared, &compared->total);
		vec_for_each(row, &compared->rows)
			write_csv_row(&csv, compared, row);
	}
	return NULL;
}
