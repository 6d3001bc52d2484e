// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/count/count_summary.h"

#include <sys/resource.h>

#include "cli/count/count_metrics.h"

static const struct metric_sets summary_metrics = { "count" };

struct command_usage command_usage_so_far(void)
{
	struct rusage used = {};

	getrusage(RUSAGE_CHILDREN, &used);
	return (struct command_usage){ used.ru_utime.tv_sec + used.ru_utime.tv_usec / 1e6,
				       used.ru_stime.tv_sec + used.ru_stime.tv_usec / 1e6,
				       (double)used.ru_nvcsw + (double)used.ru_nivcsw };
}

struct error *count_summary_add_events(const struct machine *machine, struct event_set *set)
{
	static const char *const specs[] = { "default", "PAGE_FAULTS", "CONTEXT_SWITCHES",
					     "CPU_MIGRATIONS" };

	TRY(event_set_resolve_for_counting(machine, specs, ARRAY_SIZE(specs), NULL, set));
	if (set->events[0].kind == EVENT_CYCLES)
		TRY(event_set_add_metrics(machine, &summary_metrics, true, NULL, set));
	for (uint32_t i = 1; i < set->count; i++)
		set->events[i].is_optional = true;
	return NULL;
}

static void print_number(FILE *out, const char *name, double value, int decimals, const char *unit)
{
	char text[COUNT_TEXT_MAX];

	snprintf(text, sizeof(text), "%.*f", decimals, value);
	count_print_line(out, name, "", text, unit);
}

static void print_event(const struct count_table *table, const struct counting *counting,
			const struct count_row *row, const struct command_usage *usage, FILE *out)
{
	const struct event *event = &counting->events->events[row->event];
	char label[COUNT_LABEL_MAX], count[COUNT_TEXT_MAX];

	count_row_label(counting, row, label);
	count_row_text(table, row, count);
	/* Threads are switched and moved in kernel mode, which this user may not count. */
	if (event->kernel || !event_is_of_scheduler(event))
		count_print_line(out, label, "", count,
				 row->counted_ns < row->possible_ns ? "(scaled)" : "");
	else if (usage && event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES))
		print_number(out, event->name, usage->switches / table->runs, 0, "");
	else
		count_print_line(out, event->name, "", NULL, "");
}

struct error *count_summary_print(const struct count_table *table, const struct counting *counting,
				  const struct command_usage *usage, FILE *out)
{
	fputs("\nSummary:\n", out);
	print_number(out, "elapsed time", table->elapsed_ns / 1e9 / table->runs, 6, "s");
	if (usage) {
		print_number(out, "user time", usage->user_s / table->runs, 6, "s");
		print_number(out, "system time", usage->system_s / table->runs, 6, "s");
	}
	vec_for_each(row, &table->rows)
		if (row->event >= table->listed_events && row->core_type < 0)
			print_event(table, counting, row, usage, out);
	if (counting->events->events[0].kind != EVENT_CYCLES)
		return NULL;
	return count_metrics_print(table, counting, &summary_metrics, out);
}
