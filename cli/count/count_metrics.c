// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/count/count_metrics.h"

#include "events/causes.h"
#include "events/metric_events.h"

/* The rows of one CPU or thread, on one type of core. */
struct part {
	const struct count_table *table;
	const struct counting *counting;
	int id;
	uint32_t core_type;
	double counts[EVENTS_MAX], percents[EVENTS_MAX];
	bool is_usable[EVENTS_MAX];
};

static bool is_of_part(const struct part *part, const struct count_row *row)
{
	const struct machine *machine = part->counting->machine;

	if (row->part != part->id)
		return false;
	if (part->table->by_cpu)
		return machine->cpus[row->part].core_type == part->core_type;
	return machine->core_type_count == 1 || row->core_type == (int)part->core_type;
}

static void gather(struct part *part)
{
	vec_for_each(row, &part->table->rows) {
		const struct event *event = &part->counting->events->events[row->event];

		if (!is_of_part(part, row))
			continue;
		/* Zeros from a PMU that disowns the event would pass for a measurement. */
		part->is_usable[row->event] =
			row->available &&
			(row->sum || !event->encodings[part->core_type].unadvertised);
		part->counts[row->event] = row->counted_ns ? (double)row->sum : NAN;
		part->percents[row->event] = count_row_percent(row);
	}
}

static void print_brief(const struct part *part, const struct metric *metric, double value,
			FILE *out)
{
	const struct machine *machine = part->counting->machine;
	double percent = metric->basis ? 100 : 0;

	vec_for_each(term, &metric->terms)
		if (term->kind == TERM_EVENT)
			percent = MIN(percent, part->percents[term->event]);
	if (part->id >= 0)
		fprintf(out, "%d,", part->id);
	fputs(metric->name, out);
	if (machine->core_type_count > 1 && !part->table->by_cpu)
		fprintf(out, "@%s", machine->core_types[part->core_type].label);
	if (isnan(value))
		fprintf(out, ",n/a,%.2f\n", percent);
	else
		fprintf(out, ",%.6g,%.2f\n", value, percent);
}

static struct error *print_part(struct part *part, const struct metric_sets *sets, FILE *out)
{
	const struct counting *counting = part->counting;
	CLEANUP(metric_list_free) metric_list metrics = {};
	struct figure figures[METRICS_MAX];

	gather(part);
	if (!(part->counts[counting->events->clock] > 0))
		return NULL;
	TRY(metrics_of_set(counting->machine, part->core_type, counting->events, part->is_usable,
			   &metrics));
	if (!part->table->brief) {
		fputs("\nMetrics", out);
		if (part->id >= 0)
			fprintf(out, " of %s %d", part->table->by_cpu ? "CPU" : "task", part->id);
		fprintf(out, " on %s (* marks a formula that is not Arm's):\n",
			counting->machine->core_types[part->core_type].label);
	}
	vec_for_each(metric, &metrics) {
		double value = formula_value(&metric->terms, part->counts);

		figures[metric - metrics.items] = (struct figure){ value, value, value };
		if (!metric_is_listed(metric, sets))
			continue;
		if (part->table->brief)
			print_brief(part, metric, value, out);
		else if (!metric->cause)
			count_print_line(
				out, metric->name, metric->basis && !metric->is_arms ? "*" : "",
				isnan(value) ? NULL : figure_text(value).text, metric->unit);
	}
	if (!part->table->brief && metric_sets_include(sets, METRICS_DEFAULT))
		fprintf(out, "Cause: %s\n", diagnose(&metrics, figures).sentence);
	return NULL;
}

struct error *count_metrics_print(const struct count_table *table, const struct counting *counting,
				  const struct metric_sets *sets, FILE *out)
{
	vec_for_each(row, &table->rows) {
		if (row != table->rows.items && row[-1].part == row->part)
			continue;
		for (uint32_t type = 0; type < counting->machine->core_type_count; type++) {
			struct part part = { table, counting, row->part, .core_type = type };

			TRY(print_part(&part, sets, out));
		}
	}
	return NULL;
}
