// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/cpus.h"

#include "events/names.h"
#include "events/range_list.h"
#include "lib/base/text.h"

/* Each type of core has a PMU of its own. One more type is kept for "unknown". */
struct core_pmus {
	const char *names[SESSION_CORE_TYPES_MAX - 1];
	uint32_t count;
};

static bool is_core_pmu(const char *name)
{
	struct core_model model;

	return core_model_by_pmu(name, &model) || text_starts_with(name, "armv") ||
	       text_starts_with(name, "apple_") || !strcmp(name, "cpu_core") ||
	       !strcmp(name, "cpu_atom") || !strcmp(name, "cpu_lowpower");
}

/* Adds the PMU if it is new. */
static uint8_t type_of_pmu(struct core_pmus *pmus, const char *name)
{
	for (uint32_t i = 0; i < pmus->count; i++)
		if (!strcmp(pmus->names[i], name))
			return i;
	if (pmus->count == ARRAY_SIZE(pmus->names))
		return ANY_CORE_TYPE;
	pmus->names[pmus->count] = name;
	return pmus->count++;
}

/* By its number, which a generic event has in its upper half, or else by the name PMU/EVENT/. */
static struct error *find_event_type(const struct perf_file *file, const struct file_event *event,
				     struct core_pmus *pmus, struct arena *arena, uint8_t *type)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	uint32_t number = is_generic ? attr->config >> 32 : attr->type;
	const char *name = NULL;

	vec_for_each(pmu, &file->pmus)
		if (number && pmu->number == number)
			name = pmu->name;
	if (!name && event->name && strchr(event->name, '/'))
		TRY_ALLOC(name = arena_copy(arena, event->name, strcspn(event->name, "/")));

	bool is_of_core = name && is_core_pmu(name);

	vec_for_each(pmu, &file->pmus)
		is_of_core |= name && pmu->cpus && pmu->name && !strcmp(pmu->name, name);
	*type = is_of_core ? type_of_pmu(pmus, name) : ANY_CORE_TYPE;
	return NULL;
}

static void set_listed(struct session_cpu *cpus, uint32_t count, const char *list, uint8_t type)
{
	for (uint64_t cpu, last; range_list_next(&list, 10, &cpu, &last);)
		for (; cpu <= last && cpu < count; cpu++)
			cpus[cpu].core_type = type;
}

static struct session_core_type name_type(const char *pmu, struct session_core_type otherwise)
{
	struct core_model model;

	if (pmu && core_model_by_pmu(pmu, &model) && !model.generic)
		return (struct session_core_type){ model.name, .display_name = model.title };
	return otherwise;
}

/* An event of one PMU is opened, and sampled, only on the CPUs of that type. */
static void place_types(const struct import_cpus *cpus, const struct perf_file *file,
			struct core_pmus *pmus, struct session_cpu *list)
{
	/* A CPU without events keeps the first type: no figure depends on it. */
	u64_map_for_each(place, &file->event_places)
		if ((uint32_t)place->key < file->cpu_count)
			list[(uint32_t)place->key].core_type = ANY_CORE_TYPE;
	u64_map_for_each(place, &file->event_places) {
		uint32_t cpu = place->key;
		uint8_t type = cpus->type_of_event.items[place->key >> 32];

		if (cpu < file->cpu_count && type != ANY_CORE_TYPE)
			list[cpu].core_type = type;
	}
	vec_for_each(pmu, &file->pmus)
		if (pmu->cpus)
			set_listed(list, file->cpu_count, pmu->cpus, type_of_pmu(pmus, pmu->name));
}

static void name_types(const struct perf_file *file, const struct core_pmus *pmus,
		       struct session_run *run, struct session_cpu *list)
{
	struct session_core_type by_machine = { run->kernel_machine,
						.display_name = file->cpu_description ?:
									run->kernel_machine };
	uint32_t rest = pmus->count > 1 ? pmus->count : 0;

	run->core_type_count = MAX(rest, 1);
	run->core_types[rest] =
		rest ? (struct session_core_type){ "unknown",
						   .display_name = "unknown type of core" } :
		       name_type(pmus->names[0], by_machine);
	for (uint32_t i = 0; i < rest; i++)
		run->core_types[i] = name_type(
			pmus->names[i], (struct session_core_type){
						pmus->names[i], .display_name = pmus->names[i] });
	for (uint32_t cpu = 0; cpu < run->cpu_count; cpu++) {
		if (list[cpu].core_type == ANY_CORE_TYPE) {
			list[cpu].core_type = rest;
			run->core_type_count = rest + 1;
		}
	}
}

struct error *import_cpus_describe(struct import_cpus *cpus, const struct perf_file *file,
				   struct session_run *run, struct arena *arena)
{
	struct session_cpu *list =
		arena_alloc(arena, (file->cpu_count + ARRAY_SIZE(cpus->stand_ins)) * sizeof(*list));
	struct core_pmus pmus = {};
	unsigned int has_stand_in = 0;

	TRY_ALLOC(list && vec_resize(&cpus->type_of_event, file->events.count));
	vec_for_each(pmu, &file->pmus)
		if (pmu->cpus || is_core_pmu(pmu->name))
			type_of_pmu(&pmus, pmu->name);
	for (size_t i = 0; i < file->events.count; i++)
		TRY(find_event_type(file, &file->events.items[i], &pmus, arena,
				    &cpus->type_of_event.items[i]));
	if (pmus.count == 1 && file->events.count)
		memset(cpus->type_of_event.items, ANY_CORE_TYPE, file->events.count);
	place_types(cpus, file, &pmus, list);
	run->cpus = list;
	run->cpu_count = file->cpu_count;
	for (size_t i = 0; i < file->events.count; i++) {
		uint8_t type = cpus->type_of_event.items[i];

		if (!file->events.items[i].lacks_cpus || has_stand_in >> type & 1)
			continue;
		has_stand_in |= 1 << type;
		cpus->stand_ins[type] = run->cpu_count;
		list[run->cpu_count++] = (struct session_cpu){ type, .is_unknown = true };
	}
	name_types(file, &pmus, run, list);
	return NULL;
}

uint32_t import_cpus_find(const struct import_cpus *cpus, const struct perf_file *file,
			  const struct file_event *event, const struct perf_sample *sample)
{
	uint32_t cpu = perf_file_cpu_of(file, event, sample);

	if (cpu == CPU_NOT_TOLD)
		return cpus->stand_ins[cpus->type_of_event.items[event - file->events.items]];
	return cpu < file->cpu_count ? cpu : UINT32_MAX;
}

void import_cpus_free(struct import_cpus *cpus)
{
	vec_free(&cpus->type_of_event);
}
