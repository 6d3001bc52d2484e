// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/metric_events.h"

#include "events/counters.h"
#include "events/encode.h"
#include "events/names.h"
#include "events/table.h"

struct catalog_core {
	struct metric_core core;
	const struct catalog *catalog;
};

/* What the PMU advertises is no test: emulators and hypervisors hide events that they count. */
static int find_in_catalog(const struct metric_core *self, const char *name)
{
	const struct catalog *catalog =
		container_of(self, const struct catalog_core, core)->catalog;
	const struct catalog_entry *entry = alias_resolve_exactly(catalog, name);

	return entry && entry->documented ? entry - catalog->entries.items : NO_EVENT;
}

struct error *metrics_of_core(const struct machine *machine, uint32_t core_type, metric_list *out)
{
	const struct core_type *type = &machine->core_types[core_type];
	struct catalog_core core = { { type->name, type->revision, find_in_catalog }, NULL };

	TRY(catalog_of(machine, core_type, &core.catalog));
	return metrics_of(&core.core, out);
}

struct set_core {
	struct metric_core core;
	const struct event_set *set;
	const bool *is_usable;
};

static bool goes_by(const struct event *event, const char *name)
{
	return metric_means_event(name, event->name, event->generic_name);
}

static bool has_modes_of_clock(const struct event_set *set, const struct event *event)
{
	const struct event *clock = &set->events[set->clock];

	return event->kernel == clock->kernel && event->user == clock->user;
}

static int find_in_set(const struct metric_core *self, const char *name)
{
	const struct set_core *core = container_of(self, const struct set_core, core);

	for (uint32_t i = 0; i < core->set->count; i++)
		if (core->is_usable[i] && goes_by(&core->set->events[i], name) &&
		    has_modes_of_clock(core->set, &core->set->events[i]))
			return i;
	return NO_EVENT;
}

struct error *metrics_of_set(const struct machine *machine, uint32_t core_type,
			     const struct event_set *set, const bool *is_usable, metric_list *out)
{
	const struct core_type *type = &machine->core_types[core_type];
	const struct set_core core = { { type->name, type->revision, find_in_set },
				       set,
				       is_usable };

	return metrics_of(&core.core, out);
}

/* Besides the clock's. */
static uint32_t counters_needed(const struct event_set *set, uint32_t core_type)
{
	uint32_t needed = 0;

	for (uint32_t i = 0; i < set->count; i++)
		needed += i != set->clock && event_needs_counter(&set->events[i], core_type);
	return needed;
}

/* Returns whether there was room. */
static bool add_event(const struct machine *machine, uint32_t core_type,
		      const struct catalog_entry *entry, struct event_set *set)
{
	const char *name =
		*alias_generic_name(entry->name) ? alias_generic_name(entry->name) : entry->name;
	struct event *event = set->events, *end = event + set->count;

	while (event < end && !(has_modes_of_clock(set, event) && goes_by(event, name) &&
				(event->is_for_metrics || event->encodings[core_type].available)))
		event++;
	/* One place is left for --off-cpu. */
	if (event == end && set->count >= EVENTS_MAX - 1)
		return false;
	if (event == end) {
		*event = (struct event){ .generic_name = "",
					 .description = "",
					 .kind = EVENT_HARDWARE,
					 .kernel = set->events[set->clock].kernel,
					 .user = set->events[set->clock].user,
					 .is_for_metrics = true };
		snprintf(event->name, sizeof(event->name), "%s", name);
		set->count++;
	}
	if (event->is_for_metrics)
		event_encode_entry(machine, core_type, entry, event);
	return true;
}

struct choice_of_events {
	const struct machine *machine;
	uint32_t core_type, counters;
	metric_list metrics;
};

static void choice_free(struct choice_of_events *choice)
{
	metric_list_free(&choice->metrics);
}

/* All of its events or none. Returns whether the set had room for them. */
static bool add_metric(const struct choice_of_events *choice, const struct metric *metric,
		       struct event_set *set)
{
	const struct catalog *catalog = choice->machine->core_types[choice->core_type].catalog;
	struct event_set grown = *set;

	vec_for_each(term, &metric->terms)
		if (term->kind == TERM_EVENT &&
		    !add_event(choice->machine, choice->core_type,
			       &catalog->entries.items[term->event], &grown))
			return false;
	if (counters_needed(&grown, choice->core_type) <= choice->counters)
		*set = grown;
	return true;
}

static struct error *add_for_type(const struct machine *machine, uint32_t core_type,
				  const struct metric_sets *sets, bool must_fit,
				  const struct notifier *notifier, struct event_set *set)
{
	CLEANUP(choice_free)
	struct choice_of_events choice = { machine,
					   core_type,
					   must_fit ? counters_beside_cycles(machine, core_type) :
						      EVENTS_MAX,
					   {} };

	TRY(metrics_of_core(machine, core_type, &choice.metrics));
	table_for_each_in(row, TABLE_METRICS, "members") {
		for (char name[WORD_MAX]; next_word(&row.value, name);) {
			const struct metric *metric = metric_find(&choice.metrics, name);

			if (metric && metric_sets_include(sets, row.key))
				add_metric(&choice, metric, set);
		}
	}
	vec_for_each(metric, &choice.metrics)
		if (metric_is_in(metric, sets) && !add_metric(&choice, metric, set))
			notify(notifier,
			       "%s is left out on %s: there is room for only %d events; ask for fewer sets",
			       metric->name, machine->core_types[core_type].label, EVENTS_MAX - 1);
	return NULL;
}

struct error *metric_events_add(const struct machine *machine, const struct metric_sets *sets,
				bool must_fit, const struct notifier *notifier,
				struct event_set *set)
{
	for (uint32_t type = 0; type < machine->core_type_count; type++)
		if (set->events[set->clock].encodings[type].available)
			TRY(add_for_type(machine, type, sets, must_fit, notifier, set));
	return NULL;
}

static struct error *deal_turns(const struct machine *machine, uint32_t core_type,
				struct event_set *set)
{
	uint32_t counters = counters_beside_cycles(machine, core_type);
	uint32_t needed = counters_needed(set, core_type), dealt = 0;

	if (needed <= counters)
		return NULL;
	if (needed > counters * TURNS_MAX)
		return error_hint(
			error_new("%s has %u counters, too few for %u events even in turns",
				  machine->core_types[core_type].name, counters, needed),
			"ask for fewer sets or events");
	for (uint32_t i = 0; i < set->count; i++)
		if (i != set->clock && event_needs_counter(&set->events[i], core_type))
			set->events[i].encodings[core_type].turn = 1 + dealt++ / counters;
	set->turn_counts[core_type] = howmany(needed, counters);
	set->has_turns = true;
	return NULL;
}

struct error *metric_events_deal_turns(const struct machine *machine, struct event_set *set)
{
	for (uint32_t type = 0; type < machine->core_type_count; type++)
		if (machine->core_types[type].has_pmu)
			TRY(deal_turns(machine, type, set));
	return NULL;
}
