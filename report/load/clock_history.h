/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recording machine's clock showed at each time of a session. */
#pragma once

#include "lib/session/directory.h"
#include "report/query/time_range.h"

/* Reads the segments from `first` on. What is damaged is passed over in silence. */
struct error *clock_history_read(clock_history *history, const segment_list *segments,
				 size_t first);
