// SPDX-License-Identifier: GPL-2.0-or-later
/* --ratios. Text has a column for each ratio; CSV and JSON have a row for each. */
#include "report/analysis/ratios.h"

#include <math.h>

#include "lib/base/text.h"
#include "report/analysis/ranking.h"
#include "report/views/view.h"

/* The ratios of one core type. The first one's denominator ranks the functions. */
struct section {
	const struct report *report;
	struct table *table;
	const struct ratios *ratios;
	const struct ratio *first, *end;
	const char *core_type;
};

static size_t width_of(const struct ratio *ratio)
{
	return MAX(strlen(ratio->title) + 2, WIDTH_NUMBER);
}

static void start_text(const struct section *section)
{
	struct text_line line = { .out = section->report->out };

	fputs("Core type ", line.out);
	text_print_safely(line.out, section->core_type);
	fputs(section->report->layout->inclusive ? ", inclusive, with samples of " :
						   ", with samples of ",
	      line.out);
	text_print_safely(
		line.out,
		column_event(&section->ratios->columns, section->first->denominator)->name);
	fputs(" (? marks a ratio of few samples)\n", line.out);
	text_cell(&line, WIDTH_NUMBER, "samples");
	text_cell(&line, WIDTH_NUMBER, "%");
	for (const struct ratio *ratio = section->first; ratio < section->end; ratio++)
		text_cell(&line, width_of(ratio), ratio->title);
	text_cell(&line, WIDTH_IMAGE, "image name");
	text_cell(&line, 0, "symbol name");
	text_end_line(&line);
}

static void write_text_line(const struct section *section, const struct row *row,
			    const struct cost *costs)
{
	const struct ratios *ratios = section->ratios;
	struct text_line line = { .out = section->report->out };
	uint32_t base = section->first->denominator;

	text_cell_number(&line, WIDTH_NUMBER,
			 column_samples(&ratios->columns, base, costs[base].weight));
	text_cell(&line, WIDTH_NUMBER,
		  text_percent(costs[base].weight, ratios->totals[base].weight).text);
	for (const struct ratio *ratio = section->first; ratio < section->end; ratio++) {
		double value = 0;
		enum ratio_quality quality = ratio_of(ratios, ratio, costs, &value);

		if (quality >= RATIO_ROUGH)
			text_cell_printf(&line, width_of(ratio), "%.3f%s", value,
					 quality == RATIO_ROUGH ? "?" : "");
		else
			text_cell(&line, width_of(ratio), quality == RATIO_UNDEFINED ? "-" : "n/a");
	}
	text_cell(&line, WIDTH_IMAGE,
		  row ? report_image_name(section->report, row->profile, row->image) : "-");
	text_cell(&line, 0, row ? row_name(row) : "[total]");
	if (row && row_function(row)->is_inlined)
		text_cell(&line, 0, INLINED_TAG);
	text_end_line(&line);
}

static void write_data_lines(const struct section *section, const struct row *row,
			     const struct cost *costs)
{
	struct table *table = section->table;

	for (const struct ratio *ratio = section->first; ratio < section->end; ratio++) {
		double value = NAN;

		table_text(table, section->core_type);
		table_text(table, ratio->title);
		if (ratio_of(section->ratios, ratio, costs, &value) == RATIO_NOT_AVAILABLE)
			table_text(table, "n/a");
		else
			table_real(table, value);
		table_count(table, costs[ratio->numerator].weight);
		table_count(table, costs[ratio->denominator].weight);
		table_count(table, costs[ratio->numerator].raw);
		table_count(table, costs[ratio->denominator].raw);
		table_text(table,
			   row ? report_image_name(section->report, row->profile, row->image) :
				 NULL);
		table_text(table, row ? row_name(row) : "[total]");
	}
}

static struct error *write_table(const struct report *report, struct table *table)
{
	static const struct table_column columns[] = {
		{ .key = "core" },
		{ .key = "ratio" },
		{ .key = "value", .digits = 6 },
		{ .key = "numerator_events" },
		{ .key = "denominator_events" },
		{ .key = "numerator_raw_samples" },
		{ .key = "denominator_raw_samples" },
		{ .key = "image" },
		{ .key = "symbol" },
	};
	CLEANUP(ratios_free) struct ratios ratios = {};
	CLEANUP(vec_free) row_list rows = {};
	bool is_text = table->format == FORMAT_TEXT;
	/* Of a function, or of the total if the row is NULL. */
	typeof(write_text_line) *write_line = is_text ? write_text_line : write_data_lines;

	TRY(ratios_make(&ratios, report));
	if (!is_text)
		table_begin(table, columns, ARRAY_SIZE(columns));
	else if (table->has_titles)
		text_write_header(report->out, &ratios.columns, "");

	struct section section = { report, table, &ratios, .end = ratios.list.items };

	while (section.end <= vec_last(&ratios.list)) {
		section.first = section.end;
		section.core_type = ratios.columns.list.items[section.first->numerator].label;
		while (section.end <= vec_last(&ratios.list) &&
		       section.end->core_type == section.first->core_type)
			section.end++;
		TRY(ratios_list_rows(&ratios, report, section.first, &rows));
		if (is_text && table->has_titles)
			start_text(&section);
		write_line(&section, NULL, ratios.totals);
		vec_for_each(row, &rows)
			write_line(&section, *row, ratio_costs(report, *row));
	}
	return NULL;
}

const struct view view_ratios = {
	.name = "--ratios",
	.help = "show each function's instructions per cycle and miss rates",
	.needs.detail = DETAIL_METRICS,
	.adjust_needs = ranking_needs,
	.gaps = GAPS_OF_FUNCTIONS,
	.options = TAKES_AS_FUNCTIONS | TAKES_SORT_BY_NAME | TAKES_SORT(SORT_VMA),
	.write_table = write_table,
};
