/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names that an event goes by: aliases, the kernel's own events, and near misses. */
#pragma once

#include "events/catalog.h"
#include "events/event.h"

/* An event that the kernel counts without a PMU. */
struct software_event {
	const char *name, *aliases, *description;
	enum event_kind kind;
	uint64_t config;
};

#define SOFTWARE_EVENT_COUNT 9
extern const struct software_event software_events[SOFTWARE_EVENT_COUNT];

const struct software_event *software_event_find(const char *name); /* or NULL */

/* The entry that `name` or an alias of it means, an advertised one if possible. Or NULL. */
const struct catalog_entry *alias_resolve(const struct catalog *catalog, const char *name);
/* The same, but never an event that is only near to it. */
const struct catalog_entry *alias_resolve_exactly(const struct catalog *catalog, const char *name);
/* The architected or software event's name with the meaning of `name`, or "". It is static. */
const char *alias_generic_name(const char *name);

/* Some ARM core has an event that goes by `name`. */
bool name_is_in_tables(const char *name);

/* Levenshtein's, whatever their case. `b` is shorter than WORD_MAX. */
size_t names_distance(const char *a, const char *b);
/* Writes up to three names that work on `machine` and are close to `name`, or "". */
struct error *names_suggest(const struct machine *machine, const char *name, char *text,
			    size_t size);
/* The same, from the names that `lines` lists. */
void names_suggest_among(const char *lines, const char *name, char *text, size_t size);
