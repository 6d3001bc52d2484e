/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two runs side by side. Rows match by name, so that two builds of a program can be compared. */
#pragma once

#include "report/load/calls.h"

struct call_figures {
	uint64_t calls, self, total; /* a timer's self is its total */
	unsigned int doubts;
};

struct call_change {
	bool is_timer;
	const char *name, *image_name, *group_name;
	struct call_figures old, new; /* zero where it did not run */
};

typedef VEC(struct call_change) change_list;

/* Functions, then timers, each by the size of the change. Fails if the clocks differ. */
struct error *calls_compare(const struct calls *old, const struct calls *new,
			    const struct request *request, change_list *changes);
