/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What events/tables/cores.txt says of a core. Its strings are static, and "" where it is silent.
 */
#pragma once

#include "lib/base/util.h"

#define REVISION_UNKNOWN (-1)
#define REVISION_LATEST 0xff

/* Which architecture's events and registers a PMU has. */
enum pmu_family {
	PMU_OTHER, /* x86, Apple: only libpfm4 and sysfs know its events */
	PMU_ARMV6,
	PMU_ARMV7,
	PMU_ARMV8,
};

struct core_model {
	const char *name, *title;
	const char *cpuids, *pmu_name, *oprofile_id, *libpfm_name;
	const char *architected, *sets;
	enum pmu_family family;
	uint32_t counters;
	uint32_t cycles_code; /* 0 for the family's */
	bool has_mode_filter;
	bool generic; /* it stands for any core of its family */
};

/* The core at `index` in the table. False past its end. */
bool core_model_at(size_t index, struct core_model *model);
/* `name` is ours or OProfile's CPU id. */
bool core_model_by_name(const char *name, struct core_model *model);
/* `cpuid` is implementer << 12 | part number. */
bool core_model_by_cpuid(uint32_t cpuid, struct core_model *model);
/* `pmu_name` is the kernel's: armv8_cortex_a53. */
bool core_model_by_pmu(const char *pmu_name, struct core_model *model);
void core_model_generic(enum pmu_family family, struct core_model *model);
