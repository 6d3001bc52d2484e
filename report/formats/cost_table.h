/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A ranking as a table of data. Each of its rows gives a line for each column in which it has
 * samples, so the fields do not depend on the events, and the lines of one event add up.
 */
#pragma once

#include "report/analysis/ranking.h"
#include "report/formats/table.h"

struct cost_table {
	const struct report *report;
	struct table *table;
	struct ranking ranking;
	bool has_inclusive;
	VEC(struct table_column) columns;
};

/* `own` are the view's further columns. Free the zeroed `costs` also after a failure. */
struct error *cost_table_begin(struct cost_table *costs, const struct report *report,
			       struct table *table, ranker *rank, const struct table_column *own,
			       size_t own_count);
void cost_table_free(struct cost_table *costs);

/* Writes all cells but the view's own. Returns false if the line is left out. */
bool cost_table_start_line(struct cost_table *costs, const struct row *row, struct cost cost,
			   size_t i);
/* For a view without columns of its own. */
void cost_table_write_rows(struct cost_table *costs, const row_list *rows);
void cost_table_write_image(struct cost_table *costs, const struct row *row, uint32_t image);
