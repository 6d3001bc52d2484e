/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A CPU's stand-in for the PMU's interrupt, which many boards do not wire up or describe. It
 * watches for overflows that bring no interrupt, and from then on samples those counters at the
 * ticks of a timer.
 */
#ifndef OPSCOPE_POLLER_H
#define OPSCOPE_POLLER_H

#include <linux/hrtimer.h>

#include "abi.h"
#include "pace.h"

struct poller {
	struct hrtimer timer;
	struct pace pace; /* in nanoseconds */
	struct opscope_weight weights[OPSCOPE_EVENTS_MAX];
};

void poller_init(struct poller *poller);
/* On its CPU, with interrupts off. */
void poller_arm(struct poller *poller, u64 now);

#endif
