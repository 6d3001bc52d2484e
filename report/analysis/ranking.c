// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/ranking.h"

#include "report/analysis/difference.h"

void ranking_needs(const struct layout *layout, struct profile_needs *needs)
{
	if (layout->details)
		needs->detail |= DETAIL_ADDRESSES;
	if (layout_counts_callees(layout))
		needs->detail |= DETAIL_STACKS;
}

static struct error *choose_columns(struct ranking *ranking, const struct report *report)
{
	ranking->rows.columns = &ranking->columns;
	return columns_choose(&ranking->columns, report->profile, report->request,
			      report->notifier);
}

struct error *rank_images(struct ranking *ranking, const struct report *report)
{
	struct rows *rows = &ranking->rows;
	const struct order order = { .is_reversed = report->layout->order.is_reversed };

	TRY(choose_columns(ranking, report));
	TRY(rows_by_image(rows));
	rows_apply_threshold(rows, &rows->top, false, report->request);
	vec_for_each(row, &rows->top)
		order_rows(&order, rows, &(*row)->children);
	order_rows(&order, rows, &rows->top);
	return NULL;
}

struct error *rank_functions(struct ranking *ranking, const struct report *report)
{
	const struct layout *layout = report->layout;
	struct rows *rows = &ranking->rows;

	TRY(choose_columns(ranking, report));
	TRY(rows_by_function(rows, (layout->details ? ROWS_ADDRESSES : 0) |
					   (layout->inclusive ? ROWS_INCLUSIVE : 0) |
					   (layout->callgraph ? ROWS_ARCS : 0)));
	if (report->baseline) {
		TRY(difference_apply(ranking, report));
	} else {
		rows_drop_hidden(rows, layout_counts_callees(layout) ? NULL : &ranking->columns);
		rows_apply_threshold(rows, &rows->top, layout->inclusive, report->request);
	}
	if (layout->debug_info || memchr(layout->order.keys, SORT_DEBUG, layout->order.key_count)) {
		rows_find_lines(rows);
		rows_find_lines(&ranking->old_rows);
	}
	if (layout->show_address) {
		rows_find_kernel_addresses(rows);
		rows_find_kernel_addresses(&ranking->old_rows);
	}
	order_rows(&layout->order, rows, &rows->top);
	vec_for_each(row, &rows->top) {
		order_rows(&order_by_address, rows, &(*row)->children);
		order_arcs(rows, *row);
	}
	return NULL;
}

/*
 * A row that is shown needs the levels above it. The inverted tree is there to give the callers of
 * its roots, so each root decides for all below it, but for rows that -i asks for by name.
 */
static void hide_branches(struct rows *rows, const struct report *report)
{
	const struct request *request = report->request;
	bool is_inverted = report->layout->is_inverted, names_rows = request->include_symbols.count;

	vec_for_each(row, &rows->all)
		(*row)->is_hidden |= names_rows && !(*row)->function;
	vec_for_each(root, &rows->top)
		(*root)->follows_root = is_inverted && (!names_rows || !(*root)->is_hidden);
	/* A row comes after its parent. */
	vec_for_each(row, &rows->all) {
		vec_for_each(child, &(*row)->children) {
			(*child)->follows_root = (*row)->follows_root;
			if ((*row)->follows_root)
				(*child)->is_hidden = (*row)->is_hidden;
		}
	}
	for (size_t i = rows->all.count; i--;) {
		struct row *row = rows->all.items[i];

		row->is_hidden |= !rows_reach(rows, row->inclusive, request);
		vec_for_each(child, &row->children)
			row->is_hidden &= (*child)->is_hidden;
	}
}

struct error *rank_call_paths(struct ranking *ranking, const struct report *report)
{
	struct rows *rows = &ranking->rows;
	struct order order = report->layout->order;

	order.by_inclusive = ranking->is_tree = true;
	TRY(choose_columns(ranking, report));
	TRY(rows_by_call_path(rows, report->layout->is_inverted));
	if (report->layout->debug_info || memchr(order.keys, SORT_DEBUG, order.key_count))
		rows_find_lines(rows);
	if (report->layout->show_address)
		rows_find_kernel_addresses(rows);
	hide_branches(rows, report);
	for (size_t i = 0; i <= rows->all.count; i++) {
		row_list *level = i ? &rows->all.items[i - 1]->children : &rows->top;

		vec_keep(row, level, !(*row)->is_hidden);
		order_rows(&order, rows, level);
	}
	return NULL;
}

void ranking_free(struct ranking *ranking)
{
	rows_free(&ranking->rows);
	columns_free(&ranking->columns);
	rows_free(&ranking->old_rows);
	columns_free(&ranking->old_columns);
}

struct tree_position {
	const struct row *parent;
	const row_list *siblings;
	size_t next;
};

/* Not recursive: a stack may be thousands of frames deep. */
struct error *ranking_walk_tree(const struct ranking *ranking, tree_visitor *visit, void *context)
{
	CLEANUP(vec_free) VEC(struct tree_position) path = {};

	TRY_ALLOC(vec_push(&path, (struct tree_position){ NULL, &ranking->rows.top, 0 }));
	while (path.count) {
		struct tree_position *at = vec_last(&path);

		if (at->next == at->siblings->count) {
			path.count--;
			continue;
		}

		const struct row *row = at->siblings->items[at->next++];

		visit(row, at->parent, path.count - 1, context);
		TRY_ALLOC(vec_push(&path, (struct tree_position){ row, &row->children, 0 }));
	}
	return NULL;
}
