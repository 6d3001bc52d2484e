// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/count/metric_listing.h"

#include "events/catalog.h"
#include "events/metric_events.h"
#include "events/table.h"
#include "lib/base/text.h"

static const struct {
	const char *symbol;
	int precedence;
} operators[] = {
	[TERM_NUMBER] = { "", 3 },    [TERM_EVENT] = { "", 3 },	    [TERM_ADD] = { "+", 1 },
	[TERM_SUBTRACT] = { "-", 1 }, [TERM_MULTIPLY] = { "*", 2 }, [TERM_DIVIDE] = { "/", 2 },
	[TERM_MIN] = { "min", 3 },    [TERM_MAX] = { "max", 3 },
};

/* The first term of the operand that ends with `last`. */
static const struct term *start_of(const struct term *last)
{
	for (int wanted = 1;; last--) {
		wanted += last->kind == TERM_NUMBER || last->kind == TERM_EVENT ? -1 : 1;
		if (!wanted)
			return last;
	}
}

/* In brackets, if it binds less tightly than `least`. */
static void print_operand(const struct catalog *catalog, const struct term *last, int least)
{
	int precedence = operators[last->kind].precedence;
	bool is_call = last->kind == TERM_MIN || last->kind == TERM_MAX;
	bool has_brackets = is_call || precedence < least;

	if (last->kind == TERM_NUMBER) {
		printf("%g", last->number);
		return;
	}
	if (last->kind == TERM_EVENT) {
		text_print_safely(stdout, catalog->entries.items[last->event].name);
		return;
	}
	printf("%s%s", is_call ? operators[last->kind].symbol : "", has_brackets ? "(" : "");
	print_operand(catalog, start_of(last - 1) - 1, is_call ? 0 : precedence);
	if (is_call)
		fputs(", ", stdout);
	else
		printf(" %s ", operators[last->kind].symbol);
	print_operand(catalog, last - 1, is_call ? 0 : precedence + 1);
	fputs(has_brackets ? ")" : "", stdout);
}

static void print_metric(const struct metric *metric, const struct catalog *catalog)
{
	const char *separator = "";

	printf("%s: (sets: ", metric->name);
	table_for_each_in(row, TABLE_METRICS, "sets") {
		struct metric_sets set = {};

		snprintf(set.words, sizeof(set.words), "%s", row.key);
		if (metric_is_in(metric, &set)) {
			printf("%s%s", separator, row.key);
			separator = ", ";
		}
	}
	if (metric->parent)
		printf("; under %s", metric->parent->name);
	printf(")\n\t%s (%s)\n\t", metric->description, metric->unit);
	if (!metric->basis) {
		puts("n/a: this core lacks the events");
		return;
	}
	printf("%s: ", metric->is_arms			? "Arm's formula" :
		       metric->basis == METRIC_MEASURED ? "Our formula" :
							  "Our estimate");
	print_operand(catalog, vec_last(&metric->terms), 0);
	putchar('\n');
}

static struct error *list_core_type(const struct machine *machine, uint32_t index,
				    const struct metric_sets *sets)
{
	const struct core_type *type = &machine->core_types[index];
	CLEANUP(metric_list_free) metric_list metrics = {};

	TRY(metrics_of_core(machine, index, &metrics));
	fputs("\nMetrics of ", stdout);
	text_print_safely(stdout, type->label);
	if (type->revision != REVISION_UNKNOWN && type->revision != REVISION_LATEST)
		printf(" r%dp%d", type->revision >> 4, type->revision & 0xf);
	puts(":\n");
	vec_for_each(metric, &metrics)
		if ((metric->basis || metric->is_always_listed) && metric_is_in(metric, sets))
			print_metric(metric, type->catalog);
	return NULL;
}

struct error *metric_listing_print(const struct machine *machine, const struct metric_sets *sets)
{
	puts("Sets for --metrics:\n");
	table_for_each_in(row, TABLE_METRICS, "sets")
		printf("%-10s%s\n", row.key, row.value);
	if (!machine_has_pmu(machine))
		puts("\nThis machine has no PMU. --cpu-type=cortex-a53 lists the metrics of that core.");
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		if (machine->core_types[i].has_pmu)
			TRY(list_core_type(machine, i, sets));
	return NULL;
}
