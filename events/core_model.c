// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/core_model.h"

#include "events/table.h"
#include "lib/base/text.h"

static struct core_model blank_model(const char *name)
{
	return (struct core_model){
		.name = name,
		.title = "",
		.cpuids = "",
		.pmu_name = "",
		.oprofile_id = "",
		.libpfm_name = "",
		.architected = "",
		.sets = "",
		.counters = 6,
		.has_mode_filter = true,
		.generic = text_starts_with(name, "generic"),
	};
}

static enum pmu_family parse_family(const char *name)
{
	if (!strcmp(name, "armv6"))
		return PMU_ARMV6;
	if (!strcmp(name, "armv7"))
		return PMU_ARMV7;
	return strcmp(name, "armv8") ? PMU_OTHER : PMU_ARMV8;
}

static void set_property(struct core_model *model, const char *key, const char *value)
{
	if (!strcmp(key, "title"))
		model->title = value;
	else if (!strcmp(key, "cpuid"))
		model->cpuids = value;
	else if (!strcmp(key, "family"))
		model->family = parse_family(value);
	else if (!strcmp(key, "architected"))
		model->architected = value;
	else if (!strcmp(key, "sets"))
		model->sets = value;
	else if (!strcmp(key, "pmu"))
		model->pmu_name = value;
	else if (!strcmp(key, "oprofile"))
		model->oprofile_id = value;
	else if (!strcmp(key, "libpfm"))
		model->libpfm_name = value;
	else if (!strcmp(key, "counters"))
		model->counters = strtoul(value, NULL, 10);
	else if (!strcmp(key, "cycles"))
		model->cycles_code = strtoul(value, NULL, 16);
	else if (!strcmp(key, "mode-filter"))
		model->has_mode_filter = strcmp(value, "no") != 0;
}

/* Reads the section that follows `position`, and leaves that at the section's last row. */
static bool next_model(struct table_row *position, struct core_model *model)
{
	struct table_row row = *position;

	if (!table_next(&row))
		return false;
	*model = blank_model(row.section);
	do {
		set_property(model, row.key, row.value);
		*position = row;
	} while (table_next(&row) && row.section == model->name);
	return true;
}

#define for_each_model(model) \
	for (struct table_row row_ = table_start(TABLE_CORES); next_model(&row_, model);)

bool core_model_at(size_t index, struct core_model *model)
{
	for_each_model(model) {
		if (!index--)
			return true;
	}
	return false;
}

bool core_model_by_name(const char *name, struct core_model *model)
{
	for_each_model(model) {
		if (names_equal(model->name, name) || words_contain(model->oprofile_id, name))
			return true;
	}
	return false;
}

bool core_model_by_cpuid(uint32_t cpuid, struct core_model *model)
{
	char hex[16];

	snprintf(hex, sizeof(hex), "%05x", cpuid);
	for_each_model(model) {
		if (words_contain(model->cpuids, hex))
			return true;
	}
	return false;
}

bool core_model_by_pmu(const char *pmu_name, struct core_model *model)
{
	const char *separator = strchr(pmu_name, '_');

	if (!separator)
		return false;
	for_each_model(model) {
		if (names_equal(model->name, separator + 1) || !strcmp(model->pmu_name, pmu_name))
			return true;
	}
	return false;
}

void core_model_generic(enum pmu_family family, struct core_model *model)
{
	for_each_model(model) {
		if (model->generic && model->family == family)
			return;
	}
	*model = blank_model("generic");
}
