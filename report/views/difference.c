// SPDX-License-Identifier: GPL-2.0-or-later
/* -l { OLD } { NEW }: OProfile's table of how each function's share changed. */
#include <math.h>

#include "report/analysis/difference.h"
#include "report/formats/cost_table.h"
#include "report/formats/function_lines.h"
#include "report/views/view.h"

static void write_line(struct cost_table *costs, const struct row *row, size_t i)
{
	const struct ranking *ranking = &costs->ranking;
	const struct columns *old = &ranking->old_columns;
	struct cost cost = difference_is_gone(ranking, row) ? (struct cost){} : row->self[i];
	uint64_t weight = row->old ? row->old[i].weight : 0;

	if (!cost_table_start_line(costs, row, cost, i))
		return;
	table_count(costs->table, column_samples(old, i, weight));
	table_real(costs->table, percent_of(weight, old->list.items[i].total.weight));
	table_real(costs->table, weight ? difference_percent(ranking, row, i) : NAN);
}

static struct error *write_table(const struct report *report, struct table *table)
{
	static const struct table_column own[] = {
		{ .key = "old_samples" },
		{ .key = "old_percent", .decimals = 4 },
		{ .key = "diff_percent", .decimals = 4 },
	};
	CLEANUP(cost_table_free) struct cost_table costs = {};

	TRY(cost_table_begin(&costs, report, table, rank_functions, own, ARRAY_SIZE(own)));
	vec_for_each(row, &costs.ranking.rows.top)
		for (size_t i = 0; i < costs.ranking.columns.list.count; i++)
			write_line(&costs, *row, i);
	return NULL;
}

const struct view view_difference = {
	.name = "a differential profile",
	.needs.detail = DETAIL_COLUMNS,
	.gaps = GAPS_OF_FUNCTIONS,
	.takes_baseline = true,
	.options = TAKES_AS_RANKING,
	.write_table = write_table,
	.write[FORMAT_TEXT] = write_function_lines,
	.exports = ALL_EXPORTS & ~EXPORT(FORMAT_JSON),
};
