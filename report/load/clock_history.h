/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recording machine's clock showed at each time of a session. */
#pragma once

#include "lib/session/directory.h"

/* A part of one run in which the clock ran evenly. Its times are from the session's time zero. */
struct clock_stretch {
	int64_t from_us, to_us;
	int64_t local_us; /* the local time at `from_us`, from 1970 */
};

typedef VEC(struct clock_stretch) clock_history; /* in the session's order */

/* Reads the segments from `first` on. What is damaged is passed over in silence. */
struct error *clock_history_read(clock_history *history, const segment_list *segments,
				 size_t first);
