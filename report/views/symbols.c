// SPDX-License-Identifier: GPL-2.0-or-later
/* -l and -d: a row for each function, and for each address in it. */
#include "report/formats/cost_table.h"
#include "report/formats/function_lines.h"
#include "report/formats/xml.h"
#include "report/views/view.h"

static struct error *write_table(const struct report *report, struct table *table)
{
	CLEANUP(cost_table_free) struct cost_table costs = {};

	TRY(cost_table_begin(&costs, report, table, rank_functions, NULL, 0));
	if (!report->layout->details)
		cost_table_write_rows(&costs, &costs.ranking.rows.top);
	vec_for_each(function, &costs.ranking.rows.top)
		cost_table_write_rows(&costs, &(*function)->children);
	return NULL;
}

const struct view view_symbols = {
	.name = "--symbols",
	.needs.detail = DETAIL_COLUMNS,
	.adjust_needs = ranking_needs,
	.gaps = GAPS_OF_FUNCTIONS,
	.options = TAKES_ALL,
	.write_table = write_table,
	.write = { [FORMAT_TEXT] = write_function_lines, [FORMAT_XML] = write_xml },
	.exports = ALL_EXPORTS,
};
