// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/cost_table.h"

struct error *cost_table_begin(struct cost_table *costs, const struct report *report,
			       struct table *table, ranker *rank, const struct table_column *own,
			       size_t own_count)
{
	const struct layout *layout = report->layout;

	TRY(rank(&costs->ranking, report));

	const struct dimension *axis = costs->ranking.columns.axis;
	bool has_functions = rank != rank_images;
	bool has_inclusive = costs->ranking.is_tree || (layout->inclusive && !layout->details);
	const struct table_column common[] = {
		{ .key = "event" },
		{ .key = axis ? dimension_tag(axis) : NULL },
		{ .key = "samples" },
		{ .key = "percent", .decimals = 4 },
		{ .key = "raw_samples" },
		{ .key = "events" },
		{ .key = has_inclusive ? "inclusive_samples" : NULL },
		{ .key = has_inclusive ? "inclusive_percent" : NULL, .decimals = 4 },
		{ .key = has_inclusive ? "inclusive_raw_samples" : NULL },
		{ .key = has_inclusive ? "inclusive_events" : NULL },
		{ .key = "application" },
		{ .key = "image" },
		{ .key = has_functions ? "symbol" : NULL },
		{ .key = has_functions ? "address" : NULL },
		{ .key = has_functions && report->request->shows_inlined ? "inlined" : NULL },
		{ .key = has_functions && layout->debug_info ? "file" : NULL },
		{ .key = has_functions && layout->debug_info ? "line" : NULL },
	};

	costs->report = report;
	costs->table = table;
	costs->has_inclusive = has_inclusive;
	for (size_t i = 0; i < ARRAY_SIZE(common) + own_count; i++)
		TRY_ALLOC(vec_push(&costs->columns, i < ARRAY_SIZE(common) ?
							    common[i] :
							    own[i - ARRAY_SIZE(common)]));
	table_begin(table, costs->columns.items, costs->columns.count);
	return NULL;
}

void cost_table_free(struct cost_table *costs)
{
	ranking_free(&costs->ranking);
	vec_free(&costs->columns);
}

static void write_cost(struct cost_table *costs, size_t i, struct cost cost)
{
	const struct columns *columns = &costs->ranking.columns;

	if (!columns->list.items[i].is_available) {
		for (int cell = 0; cell < 4; cell++)
			table_text(costs->table, "n/a");
		return;
	}
	table_count(costs->table, column_samples(columns, i, cost.weight));
	table_real(costs->table, percent_of(cost.weight, columns->list.items[i].total.weight));
	table_count(costs->table, cost.raw);
	table_count(costs->table, cost.weight);
}

void cost_table_write_image(struct cost_table *costs, const struct row *row, uint32_t image)
{
	table_text(costs->table,
		   image ? report_image_name(costs->report, row->profile, image) : NULL);
}

bool cost_table_start_line(struct cost_table *costs, const struct row *row, struct cost cost,
			   size_t i)
{
	const struct columns *columns = &costs->ranking.columns;
	struct table *table = costs->table;

	if (!cost_is_any(cost) && !(costs->has_inclusive && cost_is_any(row->inclusive[i])) &&
	    !(row->old && cost_is_any(row->old[i])) && columns->list.items[i].is_available)
		return false;
	table_text(table, column_event(columns, i)->name);
	table_text(table, columns->list.items[i].label);
	write_cost(costs, i, cost);
	write_cost(costs, i, row->inclusive[i]);
	cost_table_write_image(costs, row, row->application);
	cost_table_write_image(costs, row, row->image);
	table_text(table, row_name(row));
	table_address(table, row->address);
	table_count(table, row_function(row)->is_inlined);
	table_text(table, row->line.file);
	table_count_if(table, row->line.file, row->line.line);
	return true;
}

void cost_table_write_rows(struct cost_table *costs, const row_list *rows)
{
	vec_for_each(row, rows)
		for (size_t i = 0; i < costs->ranking.columns.list.count; i++)
			cost_table_start_line(costs, *row, (*row)->self[i], i);
}
