// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/order.h"

#include "lib/base/text.h"

const struct order order_by_address = { .keys = { SORT_VMA }, .key_count = 1 };

int order_costs(const struct rows *rows, const struct cost *a, const struct cost *b)
{
	for (size_t i = 0; i < rows->columns->list.count; i++)
		if (a[i].weight != b[i].weight)
			return COMPARE(b[i].weight, a[i].weight);
	return 0;
}

struct sorting {
	const struct order *order;
	const struct rows *rows;
};

static int compare_costs(const struct sorting *by, const struct cost *a, const struct cost *b)
{
	uint32_t first = by->order->first_column;

	return COMPARE(b[first].weight, a[first].weight) ?: order_costs(by->rows, a, b);
}

static int compare_paths(const struct order *order, const char *a, const char *b)
{
	if (a == b || !a || !b)
		return !a - !b;
	if (order->by_full_paths)
		return strcmp(a, b);
	return strcmp(text_base_name(a), text_base_name(b)) ?: strcmp(a, b);
}

static int compare_by(const struct order *order, enum sort_key key, const struct sort_fields *a,
		      const struct sort_fields *b)
{
	switch (key) {
	case SORT_IMAGE:
		return compare_paths(order, a->image, b->image);
	case SORT_APPLICATION:
		return compare_paths(order, a->application, b->application);
	case SORT_SYMBOL:
		return strcmp(a->name, b->name);
	case SORT_DEBUG:
		return compare_paths(order, a->line.file, b->line.file) ?:
			       COMPARE(a->line.line, b->line.line);
	default:
		return COMPARE(a->address, b->address);
	}
}

int order_compare(const struct order *order, int by_cost, const struct sort_fields *a,
		  const struct sort_fields *b)
{
	int result = 0;

	for (size_t i = 0; !result && i < order->key_count + SORT_KEY_COUNT; i++) {
		enum sort_key key = i < order->key_count ? order->keys[i] : i - order->key_count;

		result = key == SORT_SAMPLE ? by_cost : compare_by(order, key, a, b);
	}
	return result;
}

static struct sort_fields fields_of(const struct row *row)
{
	const struct profile_image *images = row->profile->images.items;

	return (struct sort_fields){ row_name(row), images[row->image].name,
				     images[row->application].name, row->line, row->address };
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	const struct sorting *by = context;
	int result = by->order->by_inclusive ? compare_costs(by, a->inclusive, b->inclusive) : 0;

	result = result ?: compare_costs(by, a->self, b->self);
	if (!result || by->order->key_count) {
		struct sort_fields of_a = fields_of(a), of_b = fields_of(b);

		result = order_compare(by->order, result, &of_a, &of_b) ?: COMPARE(a->id, b->id);
	}
	return by->order->is_reversed ? COMPARE(0, result) : result;
}

void order_rows(const struct order *order, const struct rows *rows, row_list *list)
{
	struct sorting by = { order, rows };

	vec_sort_with(list, compare_rows, &by);
}

static int compare_callees(const void *left, const void *right, void *context)
{
	const struct arc *a = *(struct arc *const *)left, *b = *(struct arc *const *)right;
	const struct sorting *by = context;

	return order_costs(by->rows, a->cost, b->cost) ?:
		       compare_rows(&a->callee, &b->callee, context);
}

static int compare_callers(const void *left, const void *right, void *context)
{
	const struct arc *a = *(struct arc *const *)left, *b = *(struct arc *const *)right;
	const struct sorting *by = context;

	return order_costs(by->rows, b->cost, a->cost) ?:
		       compare_rows(&a->caller, &b->caller, context);
}

void order_arcs(const struct rows *rows, struct row *row)
{
	static const struct order by_name = { .keys = { SORT_SYMBOL }, .key_count = 1 };
	struct sorting by = { &by_name, rows };

	vec_sort_with(&row->callers, compare_callers, &by);
	vec_sort_with(&row->callees, compare_callees, &by);
}
