/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loops that are slow on any real core, each for one known reason. */
#pragma once

#include "events/machine.h"

struct bottleneck {
	const char *name;  /* also that of its thread */
	const char *cause; /* a metric of [causes] in events/tables/metrics.txt; NULL for none */
	struct error *(*run)(uint64_t duration_ns);
};

#define BOTTLENECK_COUNT 4
extern const struct bottleneck bottlenecks[BOTTLENECK_COUNT];

/* Runs each of them for so long, in a thread of its name, on one CPU of each type of core. */
struct error *bottlenecks_run(const struct machine *machine, uint64_t duration_ns);
