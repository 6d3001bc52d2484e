// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/table.h"

#include "report/difference.h"

void table_needs(const struct layout *layout, struct profile_needs *needs)
{
	if (layout->view != VIEW_RATIOS && layout->view != VIEW_COMPARISON)
		needs->detail |= DETAIL_COLUMNS;
	if (layout->details)
		needs->detail |= DETAIL_ADDRESSES;
	if (layout->inclusive || layout->view == VIEW_CALLGRAPH || layout->view == VIEW_TREE)
		needs->detail |= DETAIL_STACKS;
	/* A function's callees stay in its block, although they get none of their own. */
	needs->keeps_hidden_cells = layout->view == VIEW_CALLGRAPH;
}

static struct error *build_images(struct rows *rows, const struct report *report)
{
	const struct order order = { .is_reversed = report->layout->order.is_reversed };
	size_t first = 0, kept = 0;

	TRY(rows_by_image(rows));
	while (first + 1 < rows->columns->list.count && !rows->columns->list.items[first].total.raw)
		first++;
	vec_for_each(row, &rows->top) {
		uint64_t total = rows->columns->list.items[first].total.weight;

		order_rows(&order, rows, &(*row)->children);
		if (percent_of((*row)->self[first].weight, total) >= report->request->threshold)
			rows->top.items[kept++] = *row;
	}
	rows->top.count = kept;
	order_rows(&order, rows, &rows->top);
	return NULL;
}

static struct error *build_functions(struct table *table, const struct report *report)
{
	const struct layout *layout = report->layout;
	struct rows *rows = &table->rows;

	TRY(rows_by_function(rows, (layout->details ? ROWS_ADDRESSES : 0) |
					   (layout->inclusive ? ROWS_INCLUSIVE : 0) |
					   (layout->view == VIEW_CALLGRAPH ? ROWS_ARCS : 0)));
	if (layout->view == VIEW_DIFFERENCE)
		TRY(difference_apply(table, report));
	else
		rows_apply_threshold(rows, &rows->top, layout->inclusive,
				     report->request->threshold);
	if (layout->debug_info || memchr(layout->order.keys, SORT_DEBUG, layout->order.key_count)) {
		rows_find_lines(rows);
		rows_find_lines(&table->old_rows);
	}
	if (layout->show_address) {
		rows_find_kernel_addresses(rows);
		rows_find_kernel_addresses(&table->old_rows);
	}
	order_rows(&layout->order, rows, &rows->top);
	vec_for_each(row, &rows->top) {
		order_rows(&order_by_address, rows, &(*row)->children);
		order_arcs(rows, *row);
	}
	return NULL;
}

static struct error *build_tree(struct rows *rows, const struct report *report)
{
	struct order order = report->layout->order;

	order.by_inclusive = true;
	TRY(rows_by_call_path(rows, report->layout->is_inverted));
	if (report->layout->debug_info)
		rows_find_lines(rows);
	if (report->layout->show_address)
		rows_find_kernel_addresses(rows);
	for (size_t i = 0; i <= rows->all.count; i++) {
		row_list *level = i ? &rows->all.items[i - 1]->children : &rows->top;

		rows_apply_threshold(rows, level, true, report->request->threshold);
		order_rows(&order, rows, level);
	}
	return NULL;
}

struct error *table_build(struct table *table, const struct report *report)
{
	TRY(columns_choose(&table->columns, report->profile, report->request, report->notifier));
	table->rows.columns = &table->columns;
	switch (report->layout->view) {
	case VIEW_IMAGES:
		return build_images(&table->rows, report);
	case VIEW_TREE:
		return build_tree(&table->rows, report);
	default:
		return build_functions(table, report);
	}
}

void table_free(struct table *table)
{
	rows_free(&table->rows);
	columns_free(&table->columns);
	rows_free(&table->old_rows);
	columns_free(&table->old_columns);
}

struct tree_position {
	const struct row *parent;
	const row_list *siblings;
	size_t next;
};

/* Not recursive: a stack may be thousands of frames deep. */
struct error *table_walk_tree(const struct table *table, tree_visitor *visit, void *context)
{
	CLEANUP(vec_free) VEC(struct tree_position) path = {};

	TRY_ALLOC(vec_push(&path, (struct tree_position){ NULL, &table->rows.top, 0 }));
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
