// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/difference.h"

#include <math.h>

#include "report/analysis/pairing.h"

static bool columns_agree(const struct columns *old, const struct columns *new)
{
	if (old->list.count != new->list.count || old->axis != new->axis)
		return false;
	for (size_t i = 0; i < new->list.count; i++) {
		const struct profile_event *a = column_event(old, i), *b = column_event(new, i);

		if (!profile_events_agree(a, b) ||
		    (a->count != b->count && !a->count_is_mean && !b->count_is_mean) ||
		    strcmp(old->list.items[i].label, new->list.items[i].label) != 0)
			return false;
	}
	return true;
}

static uint64_t key_of(const struct pairing *pairing, enum side side, const struct row *row)
{
	return pair_key(pairing->image_keys[side].items[row->application],
			pairing->function_keys[side].items[row->function]);
}

/* Maps keys to rows. Static functions of one name cannot be told apart, and so become one row. */
static struct error *index_rows(struct rows *rows, const struct pairing *pairing, enum side side,
				struct u64_map *index)
{
	size_t kept = 0;

	vec_for_each(row, &rows->top) {
		struct row *twin = u64_map_get_pointer(index, key_of(pairing, side, *row));

		for (size_t i = 0; twin && i < rows->columns->list.count; i++)
			cost_add(&twin->self[i], (*row)->self[i]);
		if (twin)
			continue;
		TRY_ALLOC(u64_map_set(index, key_of(pairing, side, *row), (uintptr_t)*row));
		rows->top.items[kept++] = *row;
	}
	rows->top.count = kept;
	return NULL;
}

double difference_percent(const struct ranking *ranking, const struct row *row, size_t column)
{
	double old = percent_of(row->old[column].weight,
				ranking->old_columns.list.items[column].total.weight);
	double new = percent_of(row->self[column].weight,
				ranking->columns.list.items[column].total.weight);

	return difference_is_gone(ranking, row) ? -100 : 100 * (new - old) / old;
}

static bool has_changed(const struct ranking *ranking, const struct row *row,
			const struct request *request)
{
	if (!row->old || difference_is_gone(ranking, row))
		return true;
	for (size_t i = 0; i < ranking->columns.list.count; i++)
		if (row->old[i].weight ?
			    request_reaches(request, fabs(difference_percent(ranking, row, i)),
					    100) :
			    row->self[i].weight != 0)
			return true;
	return false;
}

static struct error *join_rows(struct ranking *ranking, const struct pairing *pairing)
{
	CLEANUP(u64_map_free) struct u64_map old_rows = {}, new_rows = {};

	TRY(index_rows(&ranking->old_rows, pairing, SIDE_OLD, &old_rows));
	TRY(index_rows(&ranking->rows, pairing, SIDE_NEW, &new_rows));
	vec_for_each(old, &ranking->old_rows.top) {
		struct row *new = u64_map_get_pointer(&new_rows, key_of(pairing, SIDE_OLD, *old));

		(new ?: *old)->old = (*old)->self;
		TRY_ALLOC(new || vec_push(&ranking->rows.top, *old));
	}
	return NULL;
}

static void drop_hidden(struct rows *rows, struct columns *columns, const struct pairing *pairing,
			enum side side, const struct report *report)
{
	vec_for_each(row, &rows->all)
		(*row)->is_hidden =
			pairing_hides(pairing, report->request,
				      pairing->function_keys[side].items[(*row)->function]);
	rows_drop_hidden(rows, layout_counts_callees(report->layout) ? NULL : columns);
}

struct error *difference_apply(struct ranking *ranking, const struct report *report)
{
	CLEANUP(pairing_free) struct pairing pairing = {};

	TRY(columns_choose(&ranking->old_columns, report->baseline, report->request, NULL));
	if (!columns_agree(&ranking->old_columns, &ranking->columns))
		return error_hint(
			error_new("profile classes are incompatible"),
			"both sides need the same events, counts and columns: choose with "
			"event: and --merge, or use --compare");
	ranking->old_rows.columns = &ranking->old_columns;
	TRY(rows_by_function(&ranking->old_rows, 0));
	TRY(pairing_make(&pairing, report->baseline, report->profile, PAIR_BY_NAME, report->request,
			 report->notifier));
	drop_hidden(&ranking->old_rows, &ranking->old_columns, &pairing, SIDE_OLD, report);
	drop_hidden(&ranking->rows, &ranking->columns, &pairing, SIDE_NEW, report);
	TRY(join_rows(ranking, &pairing));
	vec_keep(row, &ranking->rows.top, has_changed(ranking, *row, report->request));
	return NULL;
}
