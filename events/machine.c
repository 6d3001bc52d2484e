// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/machine.h"

#include <elf.h>
#include <sys/utsname.h>

#include "events/catalog.h"
#include "events/cpuinfo.h"
#include "events/pmu_sysfs.h"
#include "events/range_list.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define CPU_DIRECTORY "%s/sys/devices/system/cpu"
#define CPUS_MAX 8192
#define IMPLEMENTER_APPLE 0x61

/* What is known of the machine before its CPUs are sorted into types. */
struct survey {
	struct cpuinfo info;
	pmu_list pmus;
	struct cpu_identity *identities;
};

static void survey_free(struct survey *survey)
{
	vec_free(&survey->pmus);
	free(survey->identities);
}

static uint16_t find_kernel_machine(const struct machine *machine, const struct cpuinfo *info)
{
	struct utsname names = {};
	char *arch = names.machine;

	/* The file, new in Linux 6.1, ignores the personality of the caller; uname() does not. */
	if (!file_read_line(arch, sizeof(names.machine), "%s/proc/sys/kernel/arch",
			    machine->root)) {
		if (!machine->live && !info->arm_architecture)
			return EM_X86_64;
		if (!machine->live)
			return info->arm_architecture >= 8 ? EM_AARCH64 : EM_ARM;
		uname(&names);
	}
	/* A 32-bit personality hides a 64-bit kernel, and we record on no 32-bit x86 one. */
	return arch_for_uname(strcmp(arch, "i686") ? arch : "x86_64")->elf_machine;
}

static enum pmu_family driver_family(const char *pmu_name)
{
	if (!text_starts_with(pmu_name, "armv"))
		return PMU_OTHER;
	if (pmu_name[4] <= '6')
		return PMU_ARMV6;
	return pmu_name[4] == '7' ? PMU_ARMV7 : PMU_ARMV8;
}

static uint64_t family_cycles_code(const struct core_type *type)
{
	/*
	 * Before ARMv8 the kernel gives the cycle counter to this made-up code, and an ordinary one
	 * to 0x11. PERF_COUNT_HW_CPU_CYCLES maps to the same code, but cannot name a cluster's PMU
	 * in older kernels.
	 */
	return type->model.cycles_code ?: (type->driver == PMU_ARMV8 ? 0x11 : 0xff);
}

static void attach_pmu(const struct machine *machine, struct core_type *type, uint32_t pmu_type)
{
	const char *name = type->pmu_name;
	struct core_model driven;

	type->has_pmu = true;
	type->pmu_type = pmu_type;
	type->driver = driver_family(name);
	/* The driver decides, and a board's device tree may name another core's. */
	if (core_model_by_pmu(name, &driven))
		type->has_mode_filter = driven.has_mode_filter;
	type->has_cycles =
		type->driver != PMU_OTHER ||
		pmu_read_event(machine->root, name, "cpu-cycles", &type->cycles_config) ||
		pmu_read_event(machine->root, name, "cycles", &type->cycles_config);
	if (type->driver != PMU_OTHER)
		type->cycles_config = family_cycles_code(type);
}

static void apply_model(struct core_type *type)
{
	type->name = type->model.name;
	type->revision = REVISION_UNKNOWN;
	type->display_name = type->model.title;
	type->has_mode_filter = type->model.has_mode_filter;
	type->driver = type->model.family;
	type->has_cycles = type->driver != PMU_OTHER;
	type->cycles_config = family_cycles_code(type);
}

static enum pmu_family unknown_core_family(const struct machine *machine,
					   const struct core_type *type)
{
	if (type->pmu_name[0])
		return driver_family(type->pmu_name);
	if (!machine_is_arm(machine) || type->cpuid >> 12 == IMPLEMENTER_APPLE)
		return PMU_OTHER;
	return machine_arch(machine)->word_size == 4 ? PMU_ARMV7 : PMU_ARMV8;
}

static void name_unknown_core(struct machine *machine, const struct cpuinfo *info,
			      struct core_type *type)
{
	struct arena *arena = &machine->arena;
	const char *title = info->model_name[0] ? info->model_name : "Unknown processor";

	if (machine_is_arm(machine)) {
		type->name = arena_printf(arena, "arm-%05x", type->cpuid);
		type->display_name = arena_printf(arena, "ARM core 0x%03x of implementer 0x%02x",
						  type->cpuid & 0xfff, type->cpuid >> 12);
	} else if (text_starts_with(type->pmu_name, "cpu_")) {
		type->name = type->pmu_name + strlen("cpu_");
		type->display_name = arena_printf(arena, "%s (%s)", title, type->name);
	} else {
		type->name = machine_arch(machine)->name;
		type->display_name = arena_strdup(arena, title);
	}
}

static bool find_model(const struct core_type *type, struct core_model *model)
{
	if (core_model_by_cpuid(type->cpuid, model))
		return true;
	/* Boards borrow the Cortex drivers for newer cores, so that name proves nothing then. */
	return (!type->cpuid || !strstr(type->pmu_name, "cortex")) &&
	       core_model_by_pmu(type->pmu_name, model);
}

static struct error *add_core_type(struct machine *machine, const struct cpuinfo *info,
				   const struct pmu *pmu, uint32_t cpuid)
{
	if (machine->core_type_count == CORE_TYPES_MAX)
		return error_new("this machine has more than %d types of core", CORE_TYPES_MAX);

	struct core_type *type = &machine->core_types[machine->core_type_count++];

	type->cpuid = cpuid;
	TRY_ALLOC(type->pmu_name = arena_strdup(&machine->arena, pmu ? pmu->name : ""));
	TRY_ALLOC(type->catalog = catalog_create());
	if (!find_model(type, &type->model))
		core_model_generic(unknown_core_family(machine, type), &type->model);
	apply_model(type);
	if (type->model.generic)
		name_unknown_core(machine, info, type);
	TRY_ALLOC(type->name && type->display_name);
	if (pmu)
		attach_pmu(machine, type, pmu->type);
	return NULL;
}

/* An offline CPU has no identity registers to show, but the device tree may name it. */
static uint32_t cpuid_from_device_tree(const struct machine *machine, uint32_t cpu)
{
	char compatible[128];
	struct core_model model;

	if (file_read_line(compatible, sizeof(compatible),
			   CPU_DIRECTORY "/cpu%u/of_node/compatible", machine->root, cpu) &&
	    text_starts_with(compatible, "arm,") &&
	    core_model_by_name(compatible + strlen("arm,"), &model))
		return strtoul(model.cpuids, NULL, 16);
	return 0;
}

/* One PMU may span two types of core (DynamIQ), and two clusters of one type may have one each. */
static struct error *classify_cpu(struct machine *machine, const struct survey *survey,
				  uint32_t cpu)
{
	const struct pmu *pmu = pmu_of_cpu(&survey->pmus, cpu);
	uint32_t cpuid = survey->identities[cpu].cpuid ?: cpuid_from_device_tree(machine, cpu);
	/* ACPI and x86 add a CPU to its PMU only when it comes online. */
	bool any_pmu = !pmu && !machine->cpus[cpu].online;

	for (uint32_t i = machine->core_type_count; i--;) {
		const struct core_type *type = &machine->core_types[i];

		if ((any_pmu || !strcmp(type->pmu_name, pmu ? pmu->name : "")) &&
		    (!cpuid || cpuid == type->cpuid)) {
			machine->cpus[cpu].core_type = i;
			return NULL;
		}
	}
	machine->cpus[cpu].core_type = machine->core_type_count;
	TRY(add_core_type(machine, &survey->info, pmu, cpuid));
	if (survey->identities[cpu].cpuid)
		machine->core_types[machine->core_type_count - 1].revision =
			survey->identities[cpu].revision;
	return NULL;
}

static struct error *read_cpufreq(struct machine *machine, const struct cpuinfo *info, uint32_t cpu)
{
	char governor[64];
	int64_t khz;

	if (!file_read_number(&khz, CPU_DIRECTORY "/cpu%u/cpufreq/cpuinfo_max_freq", machine->root,
			      cpu))
		khz = info->khz;
	if (!file_read_line(governor, sizeof(governor),
			    CPU_DIRECTORY "/cpu%u/cpufreq/scaling_governor", machine->root, cpu))
		governor[0] = '\0';
	machine->cpus[cpu].khz = khz;
	TRY_ALLOC(machine->cpus[cpu].governor = arena_strdup(&machine->arena, governor));
	return NULL;
}

static struct error *allocate_cpus(struct machine *machine)
{
	char possible[CPU_LIST_MAX];
	uint64_t last;

	if (!file_read_line(possible, sizeof(possible), CPU_DIRECTORY "/possible", machine->root) ||
	    !range_list_last(possible, 10, &last) || last >= CPUS_MAX)
		return error_hint(error_new("cannot read the list of CPUs in " CPU_DIRECTORY
					    "/possible",
					    machine->root),
				  machine->live ? "mount sysfs: mount -t sysfs sysfs /sys" :
						  "unset OPSCOPE_MACHINE_ROOT to use this machine");
	machine->cpu_count = last + 1;
	TRY_ALLOC(machine->cpus = calloc(machine->cpu_count, sizeof(*machine->cpus)));
	machine_refresh_online(machine);
	return NULL;
}

/* Without a comma, since the label stands in CSV. */
static struct error *label_core_type(struct machine *machine, uint32_t index)
{
	struct core_type *type = &machine->core_types[index];
	struct arena *arena = &machine->arena;
	const char *list = "";
	uint32_t namesakes = 0;

	for (uint32_t first = 0, last; first < machine->cpu_count; first = last + 1) {
		last = first;
		if (machine->cpus[first].core_type != index)
			continue;
		while (last + 1 < machine->cpu_count && machine->cpus[last + 1].core_type == index)
			last++;
		TRY_ALLOC(list = arena_printf(arena, "%s%s%u", list, *list ? "+" : "", first));
		if (last > first)
			TRY_ALLOC(list = arena_printf(arena, "%s-%u", list, last));
	}
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		namesakes += !strcmp(machine->core_types[i].name, type->name);
	type->cpu_list = list;
	type->label =
		namesakes > 1 ? arena_printf(arena, "%s/cpu%s", type->name, list) : type->name;
	TRY_ALLOC(type->label);
	return NULL;
}

static struct error *survey_cpus(struct machine *machine)
{
	CLEANUP(survey_free) struct survey survey = {};

	TRY_ALLOC(survey.identities = calloc(machine->cpu_count, sizeof(*survey.identities)));
	TRY(pmu_list_read(machine->root, &survey.pmus));
	survey.info = cpuinfo_read(machine->root, survey.identities, machine->cpu_count);
	machine->kernel_machine = find_kernel_machine(machine, &survey.info);
	machine->intel = survey.info.intel;

	/* Online CPUs go first: they tell most, and the others join their types. */
	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++) {
		TRY(read_cpufreq(machine, &survey.info, cpu));
		if (machine->cpus[cpu].online)
			TRY(classify_cpu(machine, &survey, cpu));
	}
	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++)
		if (!machine->cpus[cpu].online)
			TRY(classify_cpu(machine, &survey, cpu));
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		TRY(label_core_type(machine, i));
	return NULL;
}

struct error *machine_probe(const char *root, struct machine **out)
{
	AUTO(machine_destroy) struct machine *machine = calloc(1, sizeof(*machine));

	TRY_ALLOC(machine);
	if (!root[0])
		root = getenv("OPSCOPE_MACHINE_ROOT") ?: "";
	TRY_ALLOC(machine->root = arena_strdup(&machine->arena, root));
	machine->live = !root[0];
	TRY(allocate_cpus(machine));
	TRY(survey_cpus(machine));
	*out = TAKE(machine);
	return NULL;
}

struct error *machine_describe(const char *core_name, struct machine **out)
{
	AUTO(machine_destroy) struct machine *machine = calloc(1, sizeof(*machine));

	TRY_ALLOC(machine);

	struct core_type *type = &machine->core_types[0];

	if (!strcmp(core_name, "timer")) {
		core_model_generic(PMU_OTHER, &type->model);
		type->model.name = "timer";
		type->model.title = "CPU with timer interrupt";
	} else if (core_model_by_name(core_name, &type->model)) {
		type->has_pmu = true;
	} else {
		return error_hint(error_new("cpu_type '%s' is not valid", core_name),
				  "ophelp --list-cpu-types lists the valid ones");
	}
	apply_model(type);
	type->revision = REVISION_LATEST;
	type->label = type->name;
	type->cpu_list = "0";
	type->pmu_name = "";
	machine->root = "";
	machine->kernel_machine = type->driver == PMU_ARMV8 ? EM_AARCH64 : EM_ARM;
	machine->core_type_count = machine->cpu_count = 1;
	TRY_ALLOC(type->catalog = catalog_create());
	TRY_ALLOC(machine->cpus = calloc(1, sizeof(*machine->cpus)));
	machine->cpus[0] = (struct cpu){ .online = true, .governor = "" };
	*out = TAKE(machine);
	return NULL;
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		catalog_destroy(machine->core_types[i].catalog);
	arena_free(&machine->arena);
	free(machine->cpus);
	free(machine);
}

bool machine_refresh_online(struct machine *machine)
{
	char list[CPU_LIST_MAX];
	bool changed = false;

	if (!file_read_line(list, sizeof(list), CPU_DIRECTORY "/online", machine->root))
		return false;
	machine->online_count = 0;
	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++) {
		bool online = range_list_contains(list, 10, cpu);

		changed |= online != machine->cpus[cpu].online;
		machine->cpus[cpu].online = online;
		machine->online_count += online;
	}
	return changed;
}

bool machine_filters_modes(const struct machine *machine)
{
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		if (machine->core_types[i].has_pmu && !machine->core_types[i].has_mode_filter)
			return false;
	return true;
}

bool machine_has_pmu(const struct machine *machine)
{
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		if (machine->core_types[i].has_pmu)
			return true;
	return false;
}

int machine_first_cpu(const struct machine *machine, uint32_t core_type)
{
	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++)
		if (machine->cpus[cpu].online && machine->cpus[cpu].core_type == core_type)
			return cpu;
	return -1;
}
