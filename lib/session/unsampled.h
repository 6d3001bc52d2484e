/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events that were counted, and that no sample stands for. A session holds them as the one function
 * of an image for each cause, so every view has them as a row.
 */
#pragma once

#include "lib/session/model.h"

#define UNSAMPLED_NAME "[unsampled]"

/* A recording's warning, which a report leaves out where a row for UNSAMPLED_KERNEL says it. */
#define ONLY_USER_MODE \
	"only user mode is sampled; for the kernel too, record as root or set kernel.perf_event_paranoid to 1"

enum unsampled_cause {
	UNSAMPLED_LOST,
	UNSAMPLED_THROTTLED,
	UNSAMPLED_LATE,
	UNSAMPLED_NO_COUNTER,
	UNSAMPLED_SHORT_LIVED,
	UNSAMPLED_KERNEL,
	UNSAMPLED_UNWATCHABLE,
	UNSAMPLED_BETWEEN,
	UNSAMPLED_CAUSE_COUNT,
};

/* The path of its image: "[unsampled] (lost samples)". */
const char *unsampled_path(enum unsampled_cause cause);
/* For the path of an IMAGE_UNSAMPLED: what happened, and what to do about it. */
const char *unsampled_explanation(const char *path);
/* The end of such a path: "(lost samples)". */
const char *unsampled_cause_in(const char *path);
