/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads behind which an ordinary user's recorder and pump may have to wait for a CPU. */
#pragma once

#include "lib/base/error.h"

struct rivals {
	int loadavg_fd;
	uint32_t cpus;
};

struct rivals rivals_open(void);
void rivals_close(struct rivals *rivals);
/* How many are runnable now for each CPU. */
uint32_t rivals_count(const struct rivals *rivals);
/* Whether a session of its own shields the pump from them. */
bool sessions_share_fairly(void);
