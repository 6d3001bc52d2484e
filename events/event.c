// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/event.h"

#include <strings.h>

#include "events/catalog.h"
#include "events/counters.h"
#include "events/encode.h"
#include "events/metric_events.h"
#include "events/spec.h"

/* Cycles only if every CPU at work can count them: a profile must not leave out a cluster. */
static const char *default_event(const struct machine *machine)
{
	for (uint32_t i = 0; i < machine->core_type_count; i++) {
		const struct core_type *type = &machine->core_types[i];

		if (machine_first_cpu(machine, i) >= 0 && !(type->has_pmu && type->has_cycles))
			return "TIMER";
	}
	return machine_has_pmu(machine) ? CYCLES_NAME : "TIMER";
}

static bool count_the_same(const struct event *a, const struct event *b)
{
	for (size_t i = 0; i < CORE_TYPES_MAX; i++) {
		const struct event_encoding *x = &a->encodings[i], *y = &b->encodings[i];

		if (x->available != y->available || x->type != y->type || x->config != y->config)
			return false;
	}
	return a->kernel == b->kernel && a->user == b->user;
}

static struct error *add_event(const struct machine *machine, const char *spec, bool with_count,
			       const struct notifier *notifier, struct event_set *set)
{
	struct event *event = &set->events[set->count];

	if (!strcasecmp(spec, "default"))
		spec = default_event(machine);
	TRY(spec_parse(spec, event_name_length(machine, spec), with_count, event));
	TRY(event_encode(machine, notifier, event));
	for (uint32_t i = 0; i < set->count; i++)
		if (count_the_same(&set->events[i], event))
			return error_hint(error_new("All events must be distinct."),
					  "%s and %s are the same event here: give one of them",
					  set->events[i].name, event->name);
	set->count++;
	return NULL;
}

static struct error *add_events(const struct machine *machine, const char *const *specs,
				size_t spec_count, bool with_count, const struct notifier *notifier,
				struct event_set *set)
{
	if (spec_count > GIVEN_EVENTS_MAX)
		return error_hint(error_new("Too many events: %zu", spec_count), "give at most %d",
				  GIVEN_EVENTS_MAX);
	if (!spec_count)
		return add_event(machine, "default", with_count, notifier, set);
	for (size_t i = 0; i < spec_count; i++)
		TRY(add_event(machine, specs[i], with_count, notifier, set));
	return NULL;
}

struct error *event_set_add_metrics(const struct machine *machine,
				    const struct metric_sets *metrics, bool must_fit,
				    const struct notifier *notifier, struct event_set *set)
{
	if (!machine_has_pmu(machine))
		return error_hint(
			error_new("metrics need a PMU, and this machine has none"),
			"opscope doctor tells why; without --metrics, a timer shows where the time goes");
	set->clock = 0;
	while (set->clock < set->count && set->events[set->clock].kind != EVENT_CYCLES)
		set->clock++;
	if (set->clock == set->count)
		TRY(add_event(machine, CYCLES_NAME, false, notifier, set));
	return metric_events_add(machine, metrics, must_fit, notifier, set);
}

struct error *event_set_resolve(const struct machine *machine, const char *const *specs,
				size_t spec_count, uint32_t frequency,
				const struct notifier *notifier, struct event_set *out)
{
	return event_set_resolve_with_metrics(machine, specs, spec_count, frequency,
					      &(struct metric_sets){}, notifier, out);
}

struct error *event_set_resolve_with_metrics(const struct machine *machine,
					     const char *const *specs, size_t spec_count,
					     uint32_t frequency, const struct metric_sets *metrics,
					     const struct notifier *notifier, struct event_set *out)
{
	struct event_set set = {};

	if (spec_count || !*metrics->words)
		TRY(add_events(machine, specs, spec_count, true, notifier, &set));
	if (*metrics->words) {
		TRY(event_set_add_metrics(machine, metrics, false, notifier, &set));
		TRY(metric_events_deal_turns(machine, &set));
	}
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		if (!set.turn_counts[i])
			TRY(counters_assign(machine, i, &set, NULL));
	for (struct event *event = set.events; event < set.events + set.count; event++) {
		if (frequency || !event->count) {
			event->count = 0;
			event->frequency = frequency ?: DEFAULT_FREQUENCY;
		}
	}
	*out = set;
	return NULL;
}

struct error *event_set_resolve_for_counting(const struct machine *machine,
					     const char *const *specs, size_t spec_count,
					     const struct notifier *notifier, struct event_set *out)
{
	struct event_set set = {};

	TRY(add_events(machine, specs, spec_count, false, notifier, &set));
	*out = set;
	return NULL;
}

double event_share_of_time(const struct event_set *set, uint32_t event)
{
	double share = 0;

	for (size_t type = 0; type < CORE_TYPES_MAX; type++) {
		const struct event_encoding *encoding = &set->events[event].encodings[type];

		if (encoding->available)
			share = MAX(share, encoding->turn ? 1.0 / set->turn_counts[type] : 1);
	}
	return share;
}
