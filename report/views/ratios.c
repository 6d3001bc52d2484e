// SPDX-License-Identifier: GPL-2.0-or-later
/* --ratios, as text and CSV. */
#include "report/analysis/ratios.h"

#include "lib/base/text.h"
#include "report/formats/csv.h"
#include "report/formats/text.h"
#include "report/views/writers.h"

/* The ratios of one core type. The first one's denominator ranks the functions. */
struct section {
	const struct report *report;
	const struct ratios *ratios;
	const struct ratio *first, *end;
	const char *core_type;
};

/* One line of it: a function, or the total if `row` is NULL. */
typedef void line_writer(const struct section *section, const struct row *row,
			 const struct cost *costs);

static struct error *write_sections(const struct report *report, const struct ratios *ratios,
				    void (*start)(const struct section *section),
				    line_writer *write)
{
	struct section section = { .report = report, .ratios = ratios, .end = ratios->list.items };
	CLEANUP(vec_free) row_list rows = {};

	while (section.end <= vec_last(&ratios->list)) {
		section.first = section.end;
		section.core_type = ratios->columns.list.items[section.first->numerator].label;
		while (section.end <= vec_last(&ratios->list) &&
		       section.end->core_type == section.first->core_type)
			section.end++;
		TRY(ratios_list_rows(ratios, report, section.first, &rows));
		if (!report->layout->no_header)
			start(&section);
		write(&section, NULL, ratios->totals);
		vec_for_each(row, &rows)
			write(&section, *row, ratio_costs(report, *row));
	}
	return NULL;
}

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

struct error *write_ratios_text(const struct report *report)
{
	CLEANUP(ratios_free) struct ratios ratios = {};

	TRY(ratios_make(&ratios, report));
	if (!report->layout->no_header)
		text_write_header(report->out, &ratios.columns, "");
	return write_sections(report, &ratios, start_text, write_text_line);
}

static void start_csv(const struct section *section)
{
	if (section->first == section->ratios->list.items)
		fputs("core,ratio,value,numerator_events,denominator_events,numerator_raw_samples,"
		      "denominator_raw_samples,image,symbol\n",
		      section->report->out);
}

static void write_csv_lines(const struct section *section, const struct row *row,
			    const struct cost *costs)
{
	struct csv csv = { .out = section->report->out };

	for (const struct ratio *ratio = section->first; ratio < section->end; ratio++) {
		double value = 0;
		enum ratio_quality quality = ratio_of(section->ratios, ratio, costs, &value);

		csv_text(&csv, section->core_type);
		csv_text(&csv, ratio->title);
		if (quality >= RATIO_ROUGH)
			csv_printf(&csv, "%.6g", value);
		else
			csv_text(&csv, quality == RATIO_UNDEFINED ? "" : "n/a");
		csv_number(&csv, costs[ratio->numerator].weight);
		csv_number(&csv, costs[ratio->denominator].weight);
		csv_number(&csv, costs[ratio->numerator].raw);
		csv_number(&csv, costs[ratio->denominator].raw);
		csv_text(&csv,
			 row ? report_image_name(section->report, row->profile, row->image) : "");
		csv_text(&csv, row ? row_name(row) : "[total]");
		csv_end_line(&csv);
	}
}

struct error *write_ratios_csv(const struct report *report)
{
	CLEANUP(ratios_free) struct ratios ratios = {};

	TRY(ratios_make(&ratios, report));
	return write_sections(report, &ratios, start_csv, write_csv_lines);
}
