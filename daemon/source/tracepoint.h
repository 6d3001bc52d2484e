/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looks a kernel tracepoint up in tracefs, which need not be mounted. */
#pragma once

#include "lib/base/util.h"

/* `name` is such as sched/sched_waking. Gives its id, and where its records hold `field`. */
bool tracepoint_find(const char *name, const char *field, uint64_t *id, uint32_t *offset);
