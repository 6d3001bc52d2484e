/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The order of rows. It is total, and free of the locale, so a report is the same everywhere. */
#pragma once

#include "report/analysis/rows.h"
#include "report/query/layout.h"

extern const struct order order_by_address;

/* What a row of any table is sorted by, besides its cost. Paths may be NULL. */
struct sort_fields {
	const char *name, *image, *application;
	struct source_line line;
	uint64_t address;
};

/* `by_cost` is negative if `a` is the costlier. The result is not yet reversed. */
int order_compare(const struct order *order, int by_cost, const struct sort_fields *a,
		  const struct sort_fields *b);
void order_rows(const struct order *order, const struct rows *rows, row_list *list);
/* Callers by ascending cost and callees by descending: the hottest are next to the function. */
void order_arcs(const struct rows *rows, struct row *row);
/* Descending, from the first column on. */
int order_costs(const struct rows *rows, const struct cost *a, const struct cost *b);
