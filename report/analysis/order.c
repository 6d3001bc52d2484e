// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/order.h"

#include "lib/base/text.h"

static const struct choice sort_keys[] = {
	{ "sample", SORT_SAMPLE },
	{ "image", SORT_IMAGE },
	{ "app-name", SORT_APPLICATION },
	{ "symbol", SORT_SYMBOL },
	{ "debug", SORT_DEBUG },
	{ "vma", SORT_VMA },
	{},
};

const struct order order_by_address = { .keys = { SORT_VMA }, .key_count = 1 };

struct error *order_parse(struct order *order, const char *list)
{
	CLEANUP(arena_free) struct arena strings = {};
	CLEANUP(vec_free) string_list names = {};

	TRY(string_list_split(&names, &strings, list));
	vec_for_each(name, &names) {
		unsigned int key = 0;

		TRY(choose(sort_keys, "--sort", *name, &key));
		if (!memchr(order->keys, key, order->key_count))
			order->keys[order->key_count++] = key;
	}
	return NULL;
}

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

static int compare_by(const struct sorting *by, enum sort_key key, const struct row *a,
		      const struct row *b)
{
	const struct profile_image *of_a = a->profile->images.items,
				   *of_b = b->profile->images.items;

	switch (key) {
	case SORT_SAMPLE:
		if (by->order->by_inclusive && compare_costs(by, a->inclusive, b->inclusive))
			return compare_costs(by, a->inclusive, b->inclusive);
		return compare_costs(by, a->self, b->self);
	case SORT_IMAGE:
		return compare_paths(by->order, of_a[a->image].name, of_b[b->image].name);
	case SORT_APPLICATION:
		return compare_paths(by->order, of_a[a->application].name,
				     of_b[b->application].name);
	case SORT_SYMBOL:
		return strcmp(row_name(a), row_name(b));
	case SORT_DEBUG:
		return compare_paths(by->order, a->line.file, b->line.file) ?:
			       COMPARE(a->line.line, b->line.line);
	default:
		return COMPARE(a->address, b->address);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	const struct sorting *by = context;
	int result = 0;

	for (size_t i = 0; !result && i < by->order->key_count; i++)
		result = compare_by(by, by->order->keys[i], a, b);
	for (int key = 0; !result && key < SORT_KEY_COUNT; key++)
		result = compare_by(by, key, a, b);
	result = result ?: COMPARE(a->id, b->id);
	return by->order->is_reversed ? COMPARE(0, result) : result;
}

void order_rows(const struct order *order, const struct rows *rows, row_list *list)
{
	struct sorting by = { order, rows };

	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_rows, &by);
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

	if (row->callers.count)
		qsort_r(row->callers.items, row->callers.count, sizeof(*row->callers.items),
			compare_callers, &by);
	if (row->callees.count)
		qsort_r(row->callees.items, row->callees.count, sizeof(*row->callees.items),
			compare_callees, &by);
}
