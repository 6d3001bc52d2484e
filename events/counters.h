/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How many counters a PMU has, and which events they go to. */
#pragma once

#include "events/event.h"

struct counter_budget {
	uint32_t general; /* counters that take any event */
	uint32_t fixed;	  /* the cycle counter, and Intel's for instructions */
	bool measured;	  /* the kernel was asked; otherwise `general` is the usual number */
};

struct counter_budget counters_of(const struct machine *machine, uint32_t core_type);

/* How many other events can be counted while cycles are. */
uint32_t counters_beside_cycles(const struct machine *machine, uint32_t core_type);

/* Counters are numbered as OProfile does: the cycle counter is the last on ARM11, else 0. */
uint32_t counters_first_general(const struct core_type *type, const struct counter_budget *budget);
uint32_t counters_cycle_counter(const struct core_type *type, const struct counter_budget *budget);

/*
 * Fails unless all events of `set` can be counted at once on this type of core. `numbers`, which
 * may be NULL, gets each event's counter, or -1 if it needs none.
 */
struct error *counters_assign(const struct machine *machine, uint32_t core_type,
			      const struct event_set *set, int numbers[EVENTS_MAX]);
