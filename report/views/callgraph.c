// SPDX-License-Identifier: GPL-2.0-or-later
/* -c: each function's callers and callees. */
#include "report/formats/cost_table.h"
#include "report/formats/function_lines.h"
#include "report/formats/xml.h"
#include "report/views/view.h"

/* With no callee, the function's own samples. */
static void write_arc(struct cost_table *costs, const struct row *row, const struct row *callee,
		      const struct cost *cost)
{
	for (size_t i = 0; i < costs->ranking.columns.list.count; i++) {
		if (!cost_table_start_line(costs, row, cost[i], i))
			continue;
		cost_table_write_image(costs, row, callee ? callee->image : 0);
		table_text(costs->table, callee ? row_name(callee) : "[self]");
	}
}

static struct error *write_table(const struct report *report, struct table *table)
{
	static const struct table_column own[] = { { .key = "callee_image" }, { .key = "callee" } };
	CLEANUP(cost_table_free) struct cost_table costs = {};
	const struct rows *rows = &costs.ranking.rows;

	TRY(cost_table_begin(&costs, report, table, rank_functions, own, ARRAY_SIZE(own)));
	vec_for_each(row, &rows->top) {
		write_arc(&costs, *row, NULL, (*row)->self);
		vec_for_each(arc, &(*row)->callees)
			write_arc(&costs, *row, (*arc)->callee, (*arc)->cost);
	}
	/* Each line has a percentage here, so an arc can reach the threshold without its caller. */
	vec_for_each(item, &rows->all) {
		struct row *row = *item;

		if (row->is_hidden ||
		    rows_reach(rows, report->layout->inclusive ? row->inclusive : row->self,
			       report->request))
			continue;
		order_arcs(rows, row);
		vec_for_each(arc, &row->callees)
			if (rows_reach(rows, (*arc)->cost, report->request))
				write_arc(&costs, row, (*arc)->callee, (*arc)->cost);
	}
	return NULL;
}

const struct view view_callgraph = {
	.name = "--callgraph",
	.needs.detail = DETAIL_COLUMNS | DETAIL_STACKS,
	.gaps = GAPS_OF_FUNCTIONS,
	.options = TAKES_AS_RANKING | TAKES_INCLUSIVE | TAKES_GLOBAL_PERCENT,
	.write_table = write_table,
	.write = { [FORMAT_TEXT] = write_callgraph_lines, [FORMAT_XML] = write_xml },
	.exports = ALL_EXPORTS,
};
