/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From one event's name to its encoding on each type of core. */
#pragma once

#include "events/catalog.h"
#include "events/event.h"

/* Completes an `event` that spec_parse() has filled. */
struct error *event_encode(const struct machine *machine, const struct notifier *notifier,
			   struct event *event);
/* Makes `event` count `entry` of the catalog on one type of core. */
void event_encode_entry(const struct machine *machine, uint32_t core_type,
			const struct catalog_entry *entry, struct event *event);
