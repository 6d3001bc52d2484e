/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one perf_event sample costs its CPU. The kernel does not say, so we time a few of our own.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* For samples with the fields of `model`, in nanoseconds. */
uint64_t perf_measure_sample_cost(const struct perf_event_attr *model);
