/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc/cpuinfo tells of the CPUs that are online. */
#pragma once

#include "lib/base/util.h"

struct cpuinfo {
	char model_name[128]; /* x86 only */
	uint32_t khz;	      /* x86 only */
	bool intel;
	uint32_t arm_architecture; /* 0 for a machine that is not ARM */
};

/* Sets cpuids[CPU] to implementer << 12 | part number, for the ARM CPUs that are listed. */
struct cpuinfo cpuinfo_read(const char *root, uint32_t *cpuids, uint32_t cpu_count);
