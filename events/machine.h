/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPUs of a machine, and the PMU of each type of core. */
#pragma once

#include "lib/base/error.h"

#define CORE_TYPES_MAX 8

struct core_type {
	const char *name;	  /* cortex-a53 */
	const char *display_name; /* ARM Cortex-A53 */
	bool has_pmu;
	bool has_mode_filter; /* the PMU can leave out user or kernel mode; ARM11 to A9 cannot */
	uint32_t pmu_type;    /* for perf_event_attr.type */
};

struct cpu {
	bool online;
	uint32_t core_type;   /* an index; known for offline CPUs too, as far as sysfs tells */
	uint32_t khz;	      /* 0 if unknown */
	const char *governor; /* "" if there is none */
};

struct machine {
	/* The kernel's architecture (EM_ARM, EM_AARCH64, EM_X86_64), which may not be ours. */
	uint16_t kernel_machine;
	uint32_t core_type_count, cpu_count; /* every possible CPU */
	struct core_type core_types[CORE_TYPES_MAX];
	struct cpu *cpus;
};

/* Reads `root`/sys and `root`/proc; `root` is "" for this machine. */
struct error *machine_probe(const char *root, struct machine **out);
void machine_destroy(struct machine *machine); /* accepts NULL */
DEFINE_AUTO(struct machine *, machine_destroy)

/* Reads again which CPUs are online. Returns whether that changed. */
bool machine_refresh_online(struct machine *machine);
