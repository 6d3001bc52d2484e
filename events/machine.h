/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPUs of a machine, and the PMU of each type of core. */
#pragma once

#include "events/core_model.h"
#include "lib/arch/arch.h"
#include "lib/base/arena.h"
#include "lib/base/error.h"

#define CORE_TYPES_MAX 8

struct core_type {
	const char *name;	  /* cortex-a53 */
	const char *display_name; /* ARM Cortex-A53 */
	const char *cpu_list;	  /* 0-3+6 */
	const char *label;	  /* the name, as cortex-a53/cpu0-3 if another type has it too */
	bool has_pmu;
	bool has_mode_filter; /* the PMU can leave out user or kernel mode; ARM11 to A9 cannot */
	uint32_t pmu_type;    /* for perf_event_attr.type */

	const char *pmu_name; /* in sysfs, or "" */
	uint32_t cpuid;	      /* ARM: implementer << 12 | part number. Else, or if unknown, 0 */
	int revision;	      /* variant << 4 | revision, or REVISION_UNKNOWN */
	struct core_model model;
	/* The kernel's driver may be older than the core: a 32-bit one treats an A53 as ARMv7. */
	enum pmu_family driver;
	bool has_cycles;
	uint64_t cycles_config;	 /* takes the cycle counter, where there is one */
	struct catalog *catalog; /* filled on first use: see catalog_of() */
};

struct cpu {
	bool online;
	uint32_t core_type;   /* an index; known for offline CPUs too, as far as sysfs tells */
	uint32_t khz;	      /* 0 if unknown */
	const char *governor; /* "" if there is none */
};

struct machine {
	/* The kernel's architecture (EM_*), which may not be ours. */
	uint16_t kernel_machine;
	uint32_t core_type_count, cpu_count; /* every possible CPU */
	uint32_t online_count;
	struct core_type core_types[CORE_TYPES_MAX];
	struct cpu *cpus;

	const char *root;
	bool live; /* the running kernel is the one described, so it can be asked */
	bool intel;
	struct arena arena;
};

/*
 * Reads `root`/sys and `root`/proc; `root` is "" for this machine, unless the environment names
 * another tree in OPSCOPE_MACHINE_ROOT.
 */
struct error *machine_probe(const char *root, struct machine **out);
/* A machine with one CPU and its PMU. `core_name` is ours or OProfile's CPU id. */
struct error *machine_describe(const char *core_name, struct machine **out);
void machine_destroy(struct machine *machine); /* accepts NULL */
DEFINE_AUTO(struct machine *, machine_destroy)

/* Reads again which CPUs are online. Returns whether that changed. */
bool machine_refresh_online(struct machine *machine);

static inline const struct arch *machine_arch(const struct machine *machine)
{
	return arch_for_machine(machine->kernel_machine);
}

static inline bool machine_is_arm(const struct machine *machine)
{
	return machine_arch(machine)->is_arm;
}

/* Whether every PMU can leave out a mode. */
bool machine_filters_modes(const struct machine *machine);
bool machine_has_pmu(const struct machine *machine);
/* The first online CPU of a type, or -1. */
int machine_first_cpu(const struct machine *machine, uint32_t core_type);
