// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/counters.h"

#include <errno.h>

#include "events/perf_open.h"
#include "lib/base/file.h"

#define COUNTERS_MAX 32
#define COUNTERS_MIN 2
#define INTEL_INSTRUCTIONS 0xc0
/* Events that every core has, and that no fixed counter takes. */
#define ARM_ORDINARY_EVENT 0x03
#define X86_ORDINARY_EVENT 0xc4

/*
 * sysfs does not tell, and firmware or a hypervisor may keep some counters. But the kernel refuses
 * a group that could never be scheduled, so grow one until it does. Returns 0 if it cannot be told.
 */
static uint32_t measure_general_counters(const struct core_type *type, int cpu)
{
	/* ARM's check skips disabled events, unless they wait for an exec. */
	struct perf_event_attr attr = {
		.type = type->pmu_type,
		.config = type->driver == PMU_OTHER ? X86_ORDINARY_EVENT : ARM_ORDINARY_EVENT,
		.disabled = 1,
		.enable_on_exec = 1,
		.exclude_kernel = type->has_mode_filter,
	};
	int fds[COUNTERS_MAX];
	uint32_t count = 0;

	while (count < COUNTERS_MAX &&
	       (fds[count] = perf_open(&attr, 0, cpu, count ? fds[0] : -1)) >= 0)
		count++;

	bool full = count < COUNTERS_MAX && errno == EINVAL;

	for (uint32_t i = count; i--;)
		close(fds[i]);
	return full ? count : 0;
}

static uint32_t fixed_counters(const struct machine *machine, const struct core_type *type)
{
	if (machine->intel)
		return 2;
	return type->driver != PMU_OTHER;
}

struct counter_budget counters_of(const struct machine *machine, uint32_t core_type)
{
	const struct core_type *type = &machine->core_types[core_type];
	int cpu = machine_first_cpu(machine, core_type);
	uint32_t measured = machine->live && cpu >= 0 ? measure_general_counters(type, cpu) : 0;

	return (struct counter_budget){
		.general = measured ?: type->model.counters,
		.fixed = fixed_counters(machine, type),
		.measured = measured,
	};
}

uint32_t counters_first_general(const struct core_type *type, const struct counter_budget *budget)
{
	return type->driver == PMU_ARMV6 ? 0 : budget->fixed;
}

uint32_t counters_cycle_counter(const struct core_type *type, const struct counter_budget *budget)
{
	return type->driver == PMU_ARMV6 ? budget->general : 0;
}

uint32_t counters_beside_cycles(const struct machine *machine, uint32_t core_type)
{
	struct counter_budget budget = counters_of(machine, core_type);
	int64_t has_watchdog;

	/* The kernel's lock-up detector counts cycles too. */
	if (!file_read_number(&has_watchdog, "%s/proc/sys/kernel/nmi_watchdog", machine->root))
		has_watchdog = false;
	return budget.general - MIN(budget.general, (uint32_t)!budget.fixed + !!has_watchdog);
}

static struct error *allocation_error(const struct core_type *type,
				      const struct counter_budget *budget, uint32_t needed)
{
	uint32_t total = budget->general + budget->fixed;
	struct error *err =
		needed > total ?
			error_new("Not enough hardware counters. Need %u counters but only has %u.",
				  needed, total) :
			error_new("Couldn't allocate hardware counters for the selected events.");

	return error_hint(
		err,
		"%s counts %s%u events at once: record the rest in a second run, or add --metrics=ratios to have them take turns",
		type->name, budget->fixed ? "CPU_CYCLES and any other " : "", budget->general);
}

struct error *counters_assign(const struct machine *machine, uint32_t core_type,
			      const struct event_set *set, int numbers[EVENTS_MAX])
{
	const struct core_type *type = &machine->core_types[core_type];
	struct counter_budget budget = { COUNTERS_MIN, fixed_counters(machine, type), false };
	bool cycles_free = budget.fixed, instructions_free = machine->intel;
	uint32_t needed = 0, used = 0;

	for (uint32_t i = 0; i < set->count; i++)
		needed += event_needs_counter(&set->events[i], core_type);
	if (needed > COUNTERS_MIN)
		budget = counters_of(machine, core_type);

	for (uint32_t i = 0; i < set->count; i++) {
		uint64_t config = set->events[i].encodings[core_type].config;
		bool cycles = type->has_cycles && config == type->cycles_config;
		int number;

		if (!event_needs_counter(&set->events[i], core_type)) {
			number = -1;
		} else if (cycles && cycles_free) {
			number = counters_cycle_counter(type, &budget);
			cycles_free = false;
		} else if (config == INTEL_INSTRUCTIONS && instructions_free) {
			number = 1;
			instructions_free = false;
		} else if (cycles && (type->driver == PMU_ARMV6 || type->driver == PMU_ARMV7)) {
			return error_hint(allocation_error(type, &budget, 0),
					  "%s has one cycle counter: ask for cycles once",
					  type->name);
		} else if (used < budget.general) {
			number = counters_first_general(type, &budget) + used++;
		} else {
			return allocation_error(type, &budget, needed);
		}
		if (numbers)
			numbers[i] = number;
	}
	return NULL;
}
