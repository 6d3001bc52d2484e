// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/ratios.h"

#define CYCLES "CPU_CYCLES"
#define INSTRUCTIONS "INST_RETIRED"
#define NO_COLUMN UINT32_MAX
#define ENOUGH_SAMPLES 100 /* whose count is within 20% of the truth, 19 times in 20 */

static bool is_kind(const struct profile_event *event, const char *kind)
{
	return !strcmp(event->generic_name, kind) || !strcmp(event->name, kind);
}

static bool can_divide(const struct profile_event *a, const struct profile_event *b)
{
	return a != b && !a->read_at_ticks && !b->read_at_ticks && profile_events_go_together(a, b);
}

/* Among the columns of one core type, which start at `first`. */
static uint32_t find_denominator(const struct columns *columns, uint32_t first,
				 const struct profile_event *numerator, const char *kind)
{
	for (uint32_t i = first; i < first + columns->event_count; i++)
		if (columns->list.items[i].is_available &&
		    is_kind(column_event(columns, i), kind) &&
		    can_divide(numerator, column_event(columns, i)))
			return i;
	return NO_COLUMN;
}

static struct error *add_ratio(struct ratios *ratios, uint32_t first, uint32_t column)
{
	const struct columns *columns = &ratios->columns;
	const struct profile_event *event = column_event(columns, column);
	uint32_t cycles = find_denominator(columns, first, event, CYCLES);
	uint32_t instructions = find_denominator(columns, first, event, INSTRUCTIONS);
	struct ratio ratio = { "IPC", columns->list.items[column].value, column, cycles, 1 };

	if (!is_kind(event, INSTRUCTIONS)) {
		ratio.denominator = instructions != NO_COLUMN ? instructions : cycles;
		ratio.scale = 1000;
		ratio.title = arena_printf(&ratios->strings, "%s/%s", event->name,
					   instructions != NO_COLUMN ? "kinst" : "kcycle");
	}
	if (ratio.denominator != NO_COLUMN && !is_kind(event, CYCLES))
		TRY_ALLOC(ratio.title && vec_push(&ratios->list, ratio));
	return NULL;
}

static struct error *explain_no_ratio(const struct profile *profile)
{
	vec_for_each(event, &profile->events)
		if (event->is_selected && event->read_at_ticks)
			return error_hint(
				error_new("no ratios can be derived: %s was read at timer "
					  "ticks, so its split between functions follows time",
					  event->name),
				"record where the PMU has an interrupt, or count whole runs with ocount");
	return error_hint(
		error_new("no ratios can be derived: they need " CYCLES " or " INSTRUCTIONS
			  " and another event, with samples from the same runs and modes"),
		"record with operf --metrics, or with -e " CYCLES ":1000000," INSTRUCTIONS
		":1000000,L1D_CACHE_REFILL:10000");
}

static void tell_unused_events(const struct ratios *ratios, const struct notifier *notifier)
{
	const struct columns *columns = &ratios->columns;
	uint64_t used = 0;

	vec_for_each(ratio, &ratios->list)
		used |= UINT64_C(1) << ratio->numerator % columns->event_count |
			UINT64_C(1) << ratio->denominator % columns->event_count;
	for (size_t i = 0; i < columns->event_count; i++)
		if (!(used >> i & 1))
			notify(notifier,
			       "note: %s is in no ratio: that takes a count of events from the "
			       "same runs and modes as the cycles or instructions",
			       column_event(columns, i)->name);
}

struct error *ratios_make(struct ratios *ratios, const struct report *report)
{
	struct columns *columns = &ratios->columns;

	TRY(columns_along(columns, report->profile, &dimensions[DIMENSION_CORE]));
	for (uint32_t first = 0; first < columns->list.count; first += columns->event_count)
		for (int wants_ipc = true; wants_ipc >= false; wants_ipc--)
			for (uint32_t i = first; i < first + columns->event_count; i++)
				if (is_kind(column_event(columns, i), INSTRUCTIONS) == wants_ipc)
					TRY(add_ratio(ratios, first, i));
	if (!ratios->list.count)
		return explain_no_ratio(report->profile);
	tell_unused_events(ratios, report->notifier);
	TRY_ALLOC(ratios->totals = arena_alloc(&ratios->strings,
					       columns->list.count * sizeof(*ratios->totals)));
	for (size_t i = 0; i < columns->list.count; i++)
		ratios->totals[i] = columns->list.items[i].total;
	ratios->rows.columns = columns;
	return rows_by_function(&ratios->rows,
				ROWS_ANY_APPLICATION |
					(report->layout->inclusive ? ROWS_INCLUSIVE : 0));
}

void ratios_free(struct ratios *ratios)
{
	rows_free(&ratios->rows);
	columns_free(&ratios->columns);
	vec_free(&ratios->list);
	arena_free(&ratios->strings);
}

struct error *ratios_list_rows(const struct ratios *ratios, const struct report *report,
			       const struct ratio *ratio, row_list *list)
{
	uint32_t count = ratios->columns.event_count, first = ratio->denominator / count * count;
	struct order order = report->layout->order;

	list->count = 0;
	vec_for_each(row, &ratios->rows.top) {
		const struct cost *costs = ratio_costs(report, *row);
		bool is_shown = false;

		for (uint32_t i = first; i < first + count; i++)
			is_shown |= cost_is_any(costs[i]) &&
				    request_reaches(report->request, costs[i].weight,
						    ratios->totals[i].weight);
		TRY_ALLOC(!is_shown || (*row)->is_hidden || vec_push(list, *row));
	}
	order.first_column = ratio->denominator;
	order_rows(&order, &ratios->rows, list);
	return NULL;
}

enum ratio_quality ratio_of(const struct ratios *ratios, const struct ratio *ratio,
			    const struct cost *costs, double *value)
{
	struct cost above = costs[ratio->numerator], below = costs[ratio->denominator];

	if (!ratios->columns.list.items[ratio->numerator].is_available)
		return RATIO_NOT_AVAILABLE;
	if (!below.weight)
		return RATIO_UNDEFINED;
	*value = ratio->scale * (double)above.weight / (double)below.weight;
	return MIN(above.raw, below.raw) < ENOUGH_SAMPLES ? RATIO_ROUGH : RATIO_GOOD;
}
