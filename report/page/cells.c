// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The samples that the page filters and sums. Sorted by time and stack, and written a field at a
 * time, they compress to about three bytes each.
 */
#include "report/formats/export.h"
#include "report/page/side.h"

/* Above this many, the page would be slow: time is then told less finely, down to a floor. */
#define CELLS_WANTED 1200000
#define BUCKETS_MIN 100

enum field {
	FIELD_BUCKET,
	FIELD_NODE,
	FIELD_THREAD,
	FIELD_PLACE,
	FIELD_EVENT,
	FIELD_LINE,
	FIELD_COUNT
};

struct page_cell {
	uint32_t fields[FIELD_COUNT];
	uint64_t weight;
};

typedef VEC(struct page_cell) cell_list;

static int compare_cells(const void *left, const void *right)
{
	const struct page_cell *a = left, *b = right;

	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (a->fields[i] != b->fields[i])
			return COMPARE(a->fields[i], b->fields[i]);
	return 0;
}

static void sort_and_merge(cell_list *cells)
{
	size_t kept = 0;

	vec_sort(cells, compare_cells);
	vec_for_each(cell, cells) {
		if (kept && !compare_cells(cell, &cells->items[kept - 1]))
			cells->items[kept - 1].weight += cell->weight;
		else
			cells->items[kept++] = *cell;
	}
	cells->count = kept;
}

static void coarsen(struct page_side *side, cell_list *cells)
{
	const struct profile *profile = side->profile;

	while (cells->count > CELLS_WANTED &&
	       (profile->last_us - profile->first_us) / side->bucket_us >= 2 * BUCKETS_MIN) {
		side->bucket_us *= 2;
		vec_for_each(cell, cells)
			cell->fields[FIELD_BUCKET] /= 2;
		sort_and_merge(cells);
	}
}

static void put_columns(const struct profile *profile, const struct export_events *events,
			const cell_list *cells, struct buffer *columns)
{
	put_varint(columns, cells->count);
	for (size_t field = 0; field < FIELD_COUNT; field++) {
		int64_t last = 0;

		vec_for_each(cell, cells) {
			if (field <= FIELD_NODE)
				put_zigzag(columns, cell->fields[field] - last);
			else
				put_varint(columns, cell->fields[field]);
			last = cell->fields[field];
		}
	}
	vec_for_each(cell, cells) {
		uint64_t count =
			profile->events.items[events->ids[cell->fields[FIELD_EVENT]]].count;

		put_zigzag(columns, cell->weight - count);
	}
}

struct error *page_encode_cells(struct page_side *side, const struct page_tree *tree,
				struct buffer *columns)
{
	const struct profile *profile = side->profile;
	struct export_events events = export_list_events(profile);
	CLEANUP(vec_free) cell_list cells = {};
	uint32_t cpu_count = page_cpu_count(profile);

	TRY_ALLOC(vec_reserve(&cells, profile->cells.count));
	vec_for_each(cell, &profile->cells) {
		uint32_t frame = profile->stacks.items[cell->stack].frame;

		cells.items[cells.count++] = (struct page_cell){
			.fields = {
				[FIELD_BUCKET] = cell->bucket,
				[FIELD_NODE] = page_tree_number(tree, &side->map, cell->stack, cell->is_truncated),
				[FIELD_THREAD] = cell->thread - 1,
				[FIELD_PLACE] = page_place(profile, MIN(cell->cpu, cpu_count), cell->core_type),
				[FIELD_EVENT] = events.positions[cell->event],
				[FIELD_LINE] = side->frame_lines.count ? side->frame_lines.items[frame] : 0,
			},
			.weight = cell->cost.weight,
		};
	}
	side->bucket_us = profile->bucket_us;
	sort_and_merge(&cells);
	coarsen(side, &cells);
	put_columns(profile, &events, &cells, columns);
	return NULL;
}

void page_encode_waits(const struct page_side *side, const struct page_tree *tree,
		       struct buffer *columns)
{
	put_varint(columns, page_wait_count(side->profile));
	for (size_t i = 0; i < page_wait_count(side->profile); i++) {
		const struct profile_wait *wait = &side->profile->waits.items[i];
		const uint64_t fields[] = {
			wait->start_us,
			wait->length_us,
			wait->instead_us,
			wait->thread,
			wait->waker,
			wait->instead,
			page_place(side->profile, wait->cpu, wait->core_type),
			wait->cause,
			wait->is_open,
			wait_may_have_lacked_cpu(side->profile, wait),
			page_tree_number(tree, &side->map, wait->stack, wait->is_truncated),
		};

		for (size_t field = 0; field < ARRAY_SIZE(fields); field++)
			put_varint(columns, fields[field]);
	}
}
