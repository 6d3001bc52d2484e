// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "cli/count/event_listing.h"
#include "cli/count/metric_listing.h"
#include "cli/shell/command.h"
#include "cli/shell/options.h"
#include "events/counters.h"

enum query {
	QUERY_EVENTS = 1,
	QUERY_XML,
	QUERY_CPU_TYPE,
	QUERY_DEFAULT_EVENT,
	QUERY_CHECK,
	QUERY_UNIT_MASK,
	QUERY_EXTRA_MASK,
	QUERY_CPU_TYPES,
	QUERY_TRACEPOINTS,
	QUERY_METRICS,
};

struct request {
	enum query query;
	const char **specs;
	size_t spec_count;
	int without_counts;
	struct metric_sets metrics;
};

static struct error *resolve(const struct machine *machine, const struct request *request,
			     struct event_set *set)
{
	if (!request->spec_count)
		return error_hint(error_new("No events given."), "see ophelp --help");
	if (request->without_counts)
		return event_set_resolve_for_counting(machine, request->specs, request->spec_count,
						      &command_notifier, set);
	return event_set_resolve(machine, request->specs, request->spec_count, 0, &command_notifier,
				 set);
}

static struct error *print_counters(const struct machine *machine, const struct event_set *set)
{
	int numbers[EVENTS_MAX] = {};

	for (uint32_t i = machine->core_type_count; i--;)
		TRY(counters_assign(machine, i, set, numbers));
	for (uint32_t i = 0; i < set->count; i++) {
		if (numbers[i] < 0 || machine->core_types[0].driver == PMU_ARMV8)
			printf("N/A ");
		else
			printf("%d ", numbers[i]);
	}
	putchar('\n');
	return NULL;
}

static uint64_t number_of(const struct event *event, enum query query)
{
	const struct event_encoding *encoding = event->encodings;

	if (query == QUERY_UNIT_MASK)
		return event->unit_mask;
	if (query == QUERY_EXTRA_MASK)
		return 0;
	while (!encoding->available)
		encoding++;
	return encoding->code;
}

static struct error *answer(const struct machine *machine, const struct request *request)
{
	struct event_set set = {};

	if (request->query == QUERY_CPU_TYPE) {
		puts(machine_has_pmu(machine) ? machine->core_types[0].display_name :
						"CPU with timer interrupt");
		return NULL;
	}
	if (request->query == QUERY_DEFAULT_EVENT) {
		TRY(event_set_resolve(machine, NULL, 0, 0, NULL, &set));
		/* Scripts take the count from here, so it is OProfile's and not "by rate". */
		printf("%s:%s:0:1:1\n", set.events[0].name,
		       set.events[0].kind == EVENT_TIMER ? "500000" : "100000");
		return NULL;
	}
	if (request->query == QUERY_TRACEPOINTS)
		return event_listing_print_tracepoints(machine, request->specs);
	if (request->query == QUERY_METRICS)
		return metric_listing_print(machine, &request->metrics);
	if (request->query == QUERY_XML || (request->query == QUERY_EVENTS && !request->spec_count))
		return event_listing_print(machine, request->query == QUERY_XML);
	TRY(resolve(machine, request, &set));
	if (request->query == QUERY_CHECK)
		return print_counters(machine, &set);
	for (uint32_t i = 0; i < set.count; i++)
		printf("%" PRIu64 "\n", number_of(&set.events[i], request->query));
	return NULL;
}

static int list_cpu_types(void)
{
	struct core_model model;

	for (size_t i = 0; core_model_at(i, &model); i++)
		printf("%-16s%-24s%s\n", model.name, model.oprofile_id, model.title);
	return EXIT_SUCCESS;
}

static struct error *take_option(void *context, int code, const char *value)
{
	struct request *request = context;

	request->query = code;
	return code == QUERY_METRICS ? metric_sets_parse(value ?: "all", &request->metrics) : NULL;
}

static int run(int argc, const char **argv)
{
	struct request request = { .query = QUERY_EVENTS };
	CLEANUP(free_auto) char *cpu_type = NULL;
	int depth;
	const struct poptOption table[] = {
		{ "cpu-type", 'c', POPT_ARG_STRING, &cpu_type, 0,
		  "answer for another type of core, such as cortex-a72 or OProfile's arm/armv6",
		  "ID" },
		{ "list-cpu-types", 0, 0, NULL, QUERY_CPU_TYPES,
		  "list the types of core that --cpu-type takes", NULL },
		{ "list-tracepoints", 0, 0, NULL, QUERY_TRACEPOINTS,
		  "list the kernel's tracepoints, or those that match the given patterns", NULL },
		{ "metrics", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, QUERY_METRICS,
		  "list the metrics of these sets, with their formulas (default: all)", "SETS" },
		{ "get-cpu-type", 'r', 0, NULL, QUERY_CPU_TYPE,
		  "print the name of the first type of core", NULL },
		{ "get-default-event", 'd', 0, NULL, QUERY_DEFAULT_EVENT,
		  "print the default event with its count", NULL },
		{ "check-events", 'e', 0, NULL, QUERY_CHECK,
		  "check that the given events can be sampled together, and print their counters",
		  NULL },
		{ "ignore-count", 'i', 0, &request.without_counts, 0,
		  "read the given events as ocount does, without a COUNT field", NULL },
		{ "callgraph", 0, POPT_ARG_INT, &depth, 0,
		  "has no effect, and is accepted for OProfile's scripts", "DEPTH" },
		{ "unit-mask", 'u', 0, NULL, QUERY_UNIT_MASK,
		  "print the unit mask of the given event", NULL },
		{ "extra-mask", 'E', 0, NULL, QUERY_EXTRA_MASK,
		  "print the extra mask of the given event, which is always 0", NULL },
		{ "xml", 'X', 0, NULL, QUERY_XML,
		  "list the events of the first type of core as XML", NULL },
		VERSION_OPTION('v'),
		HELP_OPTION('?'),
		USAGE_OPTION(0),
		POPT_TABLEEND,
	};
	const struct syntax syntax = {
		.options = table,
		.synopsis = "[OPTION...] [EVENT...]",
		.examples = "  ophelp --cpu-type=cortex-a72 branch-misses\n"
			    "  sudo ophelp --list-tracepoints 'block:*'\n",
		.take_option = take_option,
	};
	AUTO(machine_destroy) struct machine *machine = NULL;

	if (command_status(options_parse(&syntax, argc, argv, &request, &request.specs)))
		return EXIT_FAILURE;
	if (request.query == QUERY_CPU_TYPES)
		return list_cpu_types();
	while (request.specs[request.spec_count])
		request.spec_count++;

	struct error *err =
		cpu_type ? machine_describe(cpu_type, &machine) : machine_probe("", &machine);

	err = err ?: answer(machine, &request);
	if (!err)
		return EXIT_SUCCESS;
	/* Scripts match OProfile's messages from the start of the line. */
	command_print_error("", err);
	return EXIT_FAILURE;
}

DEFINE_COMMAND(ophelp, "list the events that a core can count", run);
