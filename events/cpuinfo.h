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

struct cpu_identity {
	uint32_t cpuid;	  /* implementer << 12 | part number; 0 if unknown */
	uint8_t revision; /* variant << 4 | revision */
};

/* Sets the identities of the ARM CPUs that are listed. */
struct cpuinfo cpuinfo_read(const char *root, struct cpu_identity *cpus, uint32_t cpu_count);
