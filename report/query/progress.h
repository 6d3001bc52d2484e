/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far long work has come. Whether and how that is shown is up to the command. */
#pragma once

#include "lib/base/util.h"

struct progress {
	/* `total` is 0 if it is unknown. `task` is NULL when the work is over. */
	void (*update)(const char *task, uint64_t done, uint64_t total);
};

/* `progress` may be NULL. */
static inline void progress_update(const struct progress *progress, const char *task, uint64_t done,
				   uint64_t total)
{
	if (progress)
		progress->update(task, done, total);
}

static inline void progress_end(const struct progress *progress)
{
	progress_update(progress, NULL, 0, 0);
}
