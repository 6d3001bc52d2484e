// SPDX-License-Identifier: GPL-2.0-or-later
/* The image summary: opreport with no option. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/analysis/ranking.h"
#include "report/formats/text.h"
#include "report/views/writers.h"

#define TITLE_WIDTH 17

static void write_title(FILE *out, const struct columns *columns, size_t i)
{
	const struct profile_event *event = column_event(columns, i);
	const char *label = columns->list.items[i].label;
	char title[TITLE_WIDTH + 2];

	if (columns->axis == AXIS_NONE)
		snprintf(title, sizeof(title), "%s:%" PRIu64, event->name,
			 text_is_timer_mode(columns) ? 0 : event->count);
	else if (columns->event_count == 1)
		snprintf(title, sizeof(title), "%s:%s", columns_axis_name(columns), label);
	else
		snprintf(title, sizeof(title), "%s:%s", label, event->name);
	if (strlen(title) > TITLE_WIDTH)
		memcpy(title + TITLE_WIDTH - 3, "...", sizeof("..."));
	fprintf(out, "%*s", (int)(TITLE_WIDTH - strlen(title)), "");
	text_print_safely(out, title);
	fputc('|', out);
}

static void write_repeated(FILE *out, const char *indent, const char *text, size_t count)
{
	fputs(indent, out);
	while (count--)
		fputs(text, out);
	fputc('\n', out);
}

static void write_titles(FILE *out, const struct columns *columns, const char *indent)
{
	fputs(indent, out);
	for (size_t i = 0; i < columns->list.count; i++)
		write_title(out, columns, i);
	fputc('\n', out);
	write_repeated(out, indent, "  samples|      %|", columns->list.count);
	write_repeated(out, indent, "------------------", columns->list.count);
}

/* Percentages are of `whole`, or of the columns' totals if it is NULL. */
static void write_row(const struct report *report, const struct columns *columns,
		      const struct row *row, const struct row *whole)
{
	for (size_t i = 0; i < columns->list.count; i++) {
		const struct column *column = &columns->list.items[i];
		uint64_t weight = row->self[i].weight;

		if (column->is_available)
			fprintf(report->out, "%9" PRIu64 " %s ", column_samples(columns, i, weight),
				text_percent(weight,
					     (whole ? whole->self[i] : column->total).weight)
					.text);
		else
			fprintf(report->out, "%9s %7s ", "n/a", "n/a");
	}
	text_print_safely(report->out, report_image_name(report, report->profile, row->image));
	fputc('\n', report->out);
}

static void write_dependents(const struct report *report, const struct columns *columns,
			     const struct row *application)
{
	const row_list *images = &application->children;

	if (images->count == 1 && images->items[0]->image == application->image)
		return;
	if (!report->layout->no_header)
		write_titles(report->out, columns, "\t");
	vec_for_each(image, images) {
		fputc('\t', report->out);
		write_row(report, columns, *image,
			  report->layout->global_percent ? NULL : application);
	}
}

struct error *write_images_text(const struct report *report)
{
	CLEANUP(table_free) struct table table = {};

	TRY(table_build(&table, report));
	if (!report->layout->no_header) {
		text_write_header(report->out, &table.columns, "");
		write_titles(report->out, &table.columns, "");
	}
	vec_for_each(application, &table.rows.top) {
		write_row(report, &table.columns, *application, NULL);
		write_dependents(report, &table.columns, *application);
	}
	return NULL;
}
