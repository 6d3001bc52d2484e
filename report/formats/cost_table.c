// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The tables as CSV. Each row gives a line for each column in which it has samples, so the fields
 * do not depend on the events that were recorded, and the lines of one event add up.
 */
#include <inttypes.h>

#include "report/analysis/difference.h"
#include "report/formats/csv.h"
#include "report/views/writers.h"

struct sheet {
	const struct report *report;
	struct table table;
	struct csv csv;
	bool has_functions, has_inclusive;
};

static void sheet_free(struct sheet *sheet)
{
	table_free(&sheet->table);
}

static struct error *sheet_start(struct sheet *sheet, const struct report *report,
				 const char *own_titles)
{
	const struct layout *layout = report->layout;
	struct csv *csv = &sheet->csv;

	TRY(table_build(&sheet->table, report));
	sheet->report = report;
	sheet->has_functions = layout->view != VIEW_IMAGES;
	sheet->has_inclusive = layout->view == VIEW_TREE || (layout->inclusive && !layout->details);
	csv->out = report->out;
	if (layout->no_header)
		return NULL;
	csv_printf(csv, "event");
	if (sheet->table.columns.axis != AXIS_NONE)
		csv_text(csv, columns_axis_name(&sheet->table.columns));
	csv_printf(csv, "samples,percent,raw_samples,events");
	if (sheet->has_inclusive)
		csv_printf(csv, "inclusive_samples,inclusive_percent,inclusive_raw_samples,"
				"inclusive_events");
	csv_printf(csv, "application,image");
	if (sheet->has_functions)
		csv_printf(csv, "symbol,address");
	if (report->request->shows_inlined && sheet->has_functions)
		csv_printf(csv, "inlined");
	if (layout->debug_info)
		csv_printf(csv, "file,line");
	if (own_titles)
		csv_printf(csv, "%s", own_titles);
	csv_end_line(csv);
	return NULL;
}

static void write_cost(struct sheet *sheet, size_t i, struct cost cost)
{
	const struct columns *columns = &sheet->table.columns;

	if (!columns->list.items[i].is_available) {
		csv_printf(&sheet->csv, "n/a,n/a,n/a,n/a");
		return;
	}
	csv_number(&sheet->csv, column_samples(columns, i, cost.weight));
	csv_printf(&sheet->csv, "%.4f",
		   percent_of(cost.weight, columns->list.items[i].total.weight));
	csv_number(&sheet->csv, cost.raw);
	csv_number(&sheet->csv, cost.weight);
}

static void write_image(struct sheet *sheet, const struct row *row, uint32_t image)
{
	csv_text(&sheet->csv, image ? report_image_name(sheet->report, row->profile, image) : "");
}

/* Writes the fields that all tables have. Returns false if the line is left out. */
static bool start_line(struct sheet *sheet, const struct row *row, const struct cost *costs,
		       size_t i)
{
	const struct columns *columns = &sheet->table.columns;
	struct csv *csv = &sheet->csv;

	if (!cost_is_any(costs[i]) && !(sheet->has_inclusive && cost_is_any(row->inclusive[i])) &&
	    !(row->old && cost_is_any(row->old[i])) && columns->list.items[i].is_available)
		return false;
	csv_text(csv, column_event(columns, i)->name);
	if (columns->axis != AXIS_NONE)
		csv_text(csv, columns->list.items[i].label);
	write_cost(sheet, i, costs[i]);
	if (sheet->has_inclusive)
		write_cost(sheet, i, row->inclusive[i]);
	write_image(sheet, row, row->application);
	write_image(sheet, row, row->image);
	if (sheet->has_functions) {
		csv_text(csv, row_name(row));
		csv_printf(csv, "0x%" PRIx64, row->address);
		if (sheet->report->request->shows_inlined)
			csv_number(csv, row_function(row)->is_inlined);
	}
	if (sheet->report->layout->debug_info && row->line.file) {
		csv_text(csv, row->line.file);
		csv_number(csv, row->line.line);
	} else if (sheet->report->layout->debug_info) {
		csv_printf(csv, ",");
	}
	return true;
}

static void write_rows(struct sheet *sheet, const row_list *rows)
{
	vec_for_each(row, rows)
		for (size_t i = 0; i < sheet->table.columns.list.count; i++)
			if (start_line(sheet, *row, (*row)->self, i))
				csv_end_line(&sheet->csv);
}

struct error *write_images_csv(const struct report *report)
{
	CLEANUP(sheet_free) struct sheet sheet = {};

	TRY(sheet_start(&sheet, report, NULL));
	vec_for_each(application, &sheet.table.rows.top)
		write_rows(&sheet, &(*application)->children);
	return NULL;
}

struct error *write_symbols_csv(const struct report *report)
{
	CLEANUP(sheet_free) struct sheet sheet = {};

	TRY(sheet_start(&sheet, report, NULL));
	if (!report->layout->details)
		write_rows(&sheet, &sheet.table.rows.top);
	vec_for_each(function, &sheet.table.rows.top)
		write_rows(&sheet, &(*function)->children);
	return NULL;
}

static void write_difference(struct sheet *sheet, const struct row *row, const struct cost *costs,
			     size_t i)
{
	const struct columns *old = &sheet->table.old_columns;
	uint64_t weight = row->old ? row->old[i].weight : 0;

	if (!start_line(sheet, row, costs, i))
		return;
	csv_number(&sheet->csv, column_samples(old, i, weight));
	csv_printf(&sheet->csv, "%.4f", percent_of(weight, old->list.items[i].total.weight));
	if (weight)
		csv_printf(&sheet->csv, "%.4f", difference_percent(&sheet->table, row, i));
	else
		csv_text(&sheet->csv, "");
	csv_end_line(&sheet->csv);
}

struct error *write_difference_csv(const struct report *report)
{
	CLEANUP(sheet_free) struct sheet sheet = {};

	TRY(sheet_start(&sheet, report, "old_samples,old_percent,diff_percent"));

	size_t count = sheet.table.columns.list.count;
	CLEANUP(free_auto) struct cost *nothing = calloc(count, sizeof(*nothing));

	TRY_ALLOC(nothing);
	vec_for_each(row, &sheet.table.rows.top)
		for (size_t i = 0; i < count; i++)
			write_difference(
				&sheet, *row,
				difference_is_gone(&sheet.table, *row) ? nothing : (*row)->self, i);
	return NULL;
}

/* With no callee, the function's own samples. */
static void write_arc(struct sheet *sheet, const struct row *row, const struct row *callee,
		      const struct cost *costs)
{
	for (size_t i = 0; i < sheet->table.columns.list.count; i++) {
		if (!start_line(sheet, row, costs, i))
			continue;
		write_image(sheet, row, callee ? callee->image : 0);
		csv_text(&sheet->csv, callee ? row_name(callee) : "[self]");
		csv_end_line(&sheet->csv);
	}
}

struct error *write_callgraph_csv(const struct report *report)
{
	CLEANUP(sheet_free) struct sheet sheet = {};

	TRY(sheet_start(&sheet, report, "callee_image,callee"));
	vec_for_each(row, &sheet.table.rows.top) {
		write_arc(&sheet, *row, NULL, (*row)->self);
		vec_for_each(arc, &(*row)->callees)
			write_arc(&sheet, *row, (*arc)->callee, (*arc)->cost);
	}

	/* Each line has a percentage here, so an arc can reach the threshold without its caller. */
	const struct rows *rows = &sheet.table.rows;

	vec_for_each(item, &rows->all) {
		struct row *row = *item;

		if (row->is_hidden ||
		    rows_reach(rows, report->layout->inclusive ? row->inclusive : row->self,
			       report->request))
			continue;
		order_arcs(rows, row);
		vec_for_each(arc, &row->callees)
			if (rows_reach(rows, (*arc)->cost, report->request))
				write_arc(&sheet, row, (*arc)->callee, (*arc)->cost);
	}
	return NULL;
}

static void write_tree_row(const struct row *row, UNUSED const struct row *parent, size_t depth,
			   void *context)
{
	struct sheet *sheet = context;

	for (size_t i = 0; i < sheet->table.columns.list.count; i++) {
		if (!start_line(sheet, row, row->self, i))
			continue;
		csv_number(&sheet->csv, depth);
		csv_end_line(&sheet->csv);
	}
}

struct error *write_tree_csv(const struct report *report)
{
	CLEANUP(sheet_free) struct sheet sheet = {};

	TRY(sheet_start(&sheet, report, "depth"));
	return table_walk_tree(&sheet.table, write_tree_row, &sheet);
}
