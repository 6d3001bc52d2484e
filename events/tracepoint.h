/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's tracepoints, as tracefs lists them. For root, it need not be mounted. */
#pragma once

#include "events/event.h"

struct tracepoint {
	uint64_t id;
	bool is_probe; /* a kprobe or a uprobe */
};

/* Does what may need CAP_SYS_ADMIN, for a process that is about to give that up. */
void tracepoints_prepare(void);

/* Yields a new string with a line SUBSYSTEM:NAME for each. */
struct error *tracepoints_list(const struct machine *machine, char **lines);
/* Finds `name` in any letter case, and spells it as the kernel does. */
struct error *tracepoint_find(const struct machine *machine, char name[EVENT_NAME_MAX],
			      struct tracepoint *out);
/* On the running machine: the id of `name`, and where its records hold `field`. */
bool tracepoint_find_field(const char *name, const char *field, uint64_t *id, uint32_t *offset);

/* Whether a hit adds a time to the count, instead of 1. */
bool tracepoint_counts_nanoseconds(const char *name);
const char *tracepoint_description(const char *name); /* static */
