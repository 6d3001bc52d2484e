/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The groups of columns in a table: one for each event, and for each CPU, task or core type. */
#pragma once

#include "report/model/profile.h"

struct column {
	uint32_t event;
	uint32_t value;	   /* on the axis: the number of a CPU, process, thread or core type */
	const char *label; /* that value as text; "" without an axis */
	bool is_available; /* false where the cores cannot count the event: n/a, not 0 */
	struct cost total;
};

/* Ordered by value, then by the event's name. An event that never fired has no column. */
struct columns {
	const struct profile *profile;
	const struct dimension *axis; /* or NULL */
	uint32_t event_count;	      /* the first so many columns have one each */
	VEC(struct column) list;
	struct u64_map positions;
	struct arena strings;
};

/*
 * Needs DETAIL_COLUMNS. Where more varies than one table can show, CPUs and threads are merged
 * and `notifier` is told. Free the result also after a failure.
 */
struct error *columns_choose(struct columns *columns, const struct profile *profile,
			     const struct request *request, const struct notifier *notifier);
/* A column for each event, and each value along `axis` if that is not NULL, whatever the view. */
struct error *columns_along(struct columns *columns, const struct profile *profile,
			    const struct dimension *axis);
void columns_free(struct columns *columns);

uint32_t columns_find(const struct columns *columns, const struct profile_cell *cell);

static inline const struct profile_event *column_event(const struct columns *columns, size_t i)
{
	return &columns->profile->events.items[columns->list.items[i].event];
}

static inline uint64_t column_samples(const struct columns *columns, size_t i, uint64_t weight)
{
	return profile_samples(columns->profile, columns->list.items[i].event, weight);
}
