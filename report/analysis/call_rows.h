/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows of probe data: of one run, or of two side by side. */
#pragma once

#include "report/model/report.h"

typedef VEC(const struct call_function *) function_list;

/* The functions that are not hidden, by group and then as --sort, -r and --inclusive ask. */
struct error *calls_list_functions(const struct report *report, function_list *list);
const char *calls_image_name(const struct report *report, const char *path);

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
struct error *calls_compare(const struct report *report, change_list *changes);
