// SPDX-License-Identifier: GPL-2.0-or-later
/* --tree: the tree of calls, top-down or from the hot functions up. */
#include "report/formats/cost_table.h"
#include "report/formats/function_lines.h"
#include "report/views/view.h"

static void write_row(const struct row *row, UNUSED const struct row *parent, size_t depth,
		      void *context)
{
	struct cost_table *costs = context;

	for (size_t i = 0; i < costs->ranking.columns.list.count; i++)
		if (cost_table_start_line(costs, row, row->self[i], i))
			table_count(costs->table, depth);
}

static struct error *write_table(const struct report *report, struct table *table)
{
	static const struct table_column depth = { .key = "depth" };
	CLEANUP(cost_table_free) struct cost_table costs = {};

	TRY(cost_table_begin(&costs, report, table, rank_call_paths, &depth, 1));
	return ranking_walk_tree(&costs.ranking, write_row, &costs);
}

const struct view view_tree = {
	.name = "--tree",
	.needs.detail = DETAIL_COLUMNS | DETAIL_STACKS,
	.gaps = GAPS_OF_FUNCTIONS,
	.options = TAKES_AS_RANKING,
	.write_table = write_table,
	.write[FORMAT_TEXT] = write_tree_lines,
	.exports = ALL_EXPORTS,
};
