/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that metrics need on a machine, and their turns on its counters. */
#pragma once

#include "events/event.h"

/*
 * Adds to `set`, which has cycles at its `clock`, what `sets` need on each type of core. With
 * `must_fit`, a metric is left out if its events would need more counters than are free.
 */
struct error *metric_events_add(const struct machine *machine, const struct metric_sets *sets,
				bool must_fit, const struct notifier *notifier,
				struct event_set *set);
/* Where a type of core has fewer counters than events, gives each but the clock a turn. */
struct error *metric_events_deal_turns(const struct machine *machine, struct event_set *set);

/* With every event that the core has. An event's index is its place in the core's catalog. */
struct error *metrics_of_core(const struct machine *machine, uint32_t core_type, metric_list *out);
/* With the events of `set` that this type of core counts, by their index there. */
struct error *metrics_of_set(const struct machine *machine, uint32_t core_type,
			     const struct event_set *set, const bool *is_usable, metric_list *out);
