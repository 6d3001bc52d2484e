/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of a view, sorted and cut to its threshold: what its formats have in common. */
#pragma once

#include "report/report.h"

struct table {
	struct columns columns;
	struct rows rows;
	/* VIEW_DIFFERENCE: of the baseline. The columns match those above, one for one. */
	struct columns old_columns;
	struct rows old_rows;
};

void table_needs(const struct layout *layout, struct profile_needs *needs);
/* Fills a zeroed table, which must not move, and is to be freed also after a failure. */
struct error *table_build(struct table *table, const struct report *report);
void table_free(struct table *table);

/* Calls `visit` for each row of a tree, parents first. Roots have depth 0, and no parent. */
typedef void tree_visitor(const struct row *row, const struct row *parent, size_t depth,
			  void *context);
struct error *table_walk_tree(const struct table *table, tree_visitor *visit, void *context);
