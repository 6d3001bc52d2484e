/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Weighs the records of a CPU's perf_event ring, and hands them to the collector. */
#pragma once

#include "daemon/source/perf_counters.h"

/* The deliver() of the ring in a struct perf_cpu. */
struct error *perf_deliver(struct ring *ring, struct collector *collector);
#define LONGEST_TICK_NS (10 * NSEC_PER_MSEC) /* and so the longest throttle of a busy CPU */

/* Accounts for a counter's throttle up to `now`. */
struct error *perf_tell_of_throttle(struct perf_cpu *cpu, struct perf_counter *counter,
				    uint64_t now, struct collector *collector);
