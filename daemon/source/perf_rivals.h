/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads behind which the pump may have to wait for a CPU. */
#pragma once

#include "lib/base/error.h"

struct rivals {
	int loadavg_fd; /* -1 where they do not matter */
	uint32_t cpus;
};

struct rivals rivals_open(void);
void rivals_close(struct rivals *rivals);
/* How many are runnable now for each CPU, if a session of its own does not shield the pump. */
uint32_t rivals_count(const struct rivals *rivals);
