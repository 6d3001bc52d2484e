/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of `time:`: FROM-TO in milliseconds, in seconds with `s`, or as times of day. */
#pragma once

#include "lib/base/error.h"
#include "lib/session/model.h"

/* From the session's time zero. It includes `from_us` and excludes `to_us`. */
struct time_range {
	uint64_t from_us, to_us;
};

struct error *time_range_check(const char *text);
/* `text` has passed the check. Times of day are those of the machine that recorded `run`. */
struct time_range time_range_resolve(const char *text, const struct session_run *run);
