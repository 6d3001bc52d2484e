/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPUs' PMUs, as the kernel shows them under /sys/bus/event_source. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

#define PMU_DIRECTORY "%s/sys/bus/event_source/devices"
#define CPU_LIST_MAX 1024

struct pmu {
	char name[64];
	uint32_t type;
	char cpus[CPU_LIST_MAX]; /* "" for all */
};

typedef VEC(struct pmu) pmu_list;

/* Leaves out the PMUs of caches, buses and tracing. */
struct error *pmu_list_read(const char *root, pmu_list *pmus);
/* NULL if no PMU serves `cpu`. */
const struct pmu *pmu_of_cpu(const pmu_list *pmus, uint32_t cpu);
/* False if the PMU has no such event, or one that needs more than perf_event_attr.config. */
bool pmu_read_event(const char *root, const char *pmu_name, const char *event, uint64_t *config);
