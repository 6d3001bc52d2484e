/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How large the perf_event source's rings are, and how many samples a second they are given. */
#pragma once

#include "daemon/source/perf_counters.h"

struct perf_ring_size perf_choose_ring_size(const struct perf_sampler *sampler);
/* For each CPU, or 0 if the rings need no pump. */
size_t perf_choose_spool_size(const struct perf_sampler *sampler);
/* Samples a second that a ring carries while nothing goes wrong. */
double perf_ring_rate(const struct perf_sampler *sampler);

/* These set sampler->brake_rate. `elapsed_ns` is since the last maintenance. */
void perf_brake(struct perf_sampler *sampler, const struct perf_cpu *cpu, uint64_t elapsed_ns);
void perf_release_brake(struct perf_sampler *sampler, uint64_t elapsed_ns);
