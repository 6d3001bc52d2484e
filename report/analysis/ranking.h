/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows of images or functions, sorted and cut to its threshold: what its formats have in common. */
#pragma once

#include "report/analysis/order.h"
#include "report/model/report.h"

struct ranking {
	struct columns columns;
	struct rows rows;
	/* Of the baseline, if there is one. The columns match those above, one for one. */
	struct columns old_columns;
	struct rows old_rows;
	bool is_tree;
};

/* What the options add to a view's needs. */
void ranking_needs(const struct layout *layout, struct profile_needs *needs);

/* Each fills a zeroed ranking, which must not move, and is to be freed also after a failure. */
typedef struct error *ranker(struct ranking *ranking, const struct report *report);
ranker rank_images, rank_functions, rank_call_paths;
void ranking_free(struct ranking *ranking);

/* Calls `visit` for each row of a tree, parents first. Roots have depth 0, and no parent. */
typedef void tree_visitor(const struct row *row, const struct row *parent, size_t depth,
			  void *context);
struct error *ranking_walk_tree(const struct ranking *ranking, tree_visitor *visit, void *context);
