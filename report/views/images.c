// SPDX-License-Identifier: GPL-2.0-or-later
/* The image summary: opreport with no option. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/formats/cost_table.h"
#include "report/views/view.h"

#define TITLE_WIDTH 17

static void write_title(FILE *out, const struct columns *columns, size_t i)
{
	const struct profile_event *event = column_event(columns, i);
	const char *label = columns->list.items[i].label;
	char title[TITLE_WIDTH + 2];

	if (!columns->axis)
		snprintf(title, sizeof(title), "%s:%" PRIu64, event->name,
			 text_is_timer_mode(columns) ? 0 : event->count);
	else if (columns->event_count == 1)
		snprintf(title, sizeof(title), "%s:%s", dimension_tag(columns->axis), label);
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

static struct error *write_text(const struct report *report)
{
	CLEANUP(ranking_free) struct ranking ranking = {};

	TRY(rank_images(&ranking, report));
	if (!report->layout->no_header) {
		text_write_header(report->out, &ranking.columns, "");
		write_titles(report->out, &ranking.columns, "");
	}
	vec_for_each(application, &ranking.rows.top) {
		write_row(report, &ranking.columns, *application, NULL);
		write_dependents(report, &ranking.columns, *application);
	}
	return NULL;
}

static struct error *write_table(const struct report *report, struct table *table)
{
	CLEANUP(cost_table_free) struct cost_table costs = {};

	TRY(cost_table_begin(&costs, report, table, rank_images, NULL, 0));
	vec_for_each(application, &costs.ranking.rows.top)
		cost_table_write_rows(&costs, &(*application)->children);
	return NULL;
}

const struct view view_images = {
	.name = "--images",
	.help = "list each program and the libraries that it ran (the default)",
	.needs.detail = DETAIL_COLUMNS,
	.gaps = GAPS_OF_CORES,
	.options = TAKES_SELECTION | TAKES_SEPARATE | TAKES_THRESHOLD | TAKES_REVERSE |
		   TAKES_SORT(SORT_SAMPLE) | TAKES_GLOBAL_PERCENT | TAKES_LONG_FILENAMES |
		   TAKES_NO_HEADER,
	.write_table = write_table,
	.write[FORMAT_TEXT] = write_text,
	.exports = ALL_EXPORTS,
};
