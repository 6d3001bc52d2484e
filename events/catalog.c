// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/catalog.h"

#include <ctype.h>
#include <limits.h>

#include "events/pmu_sysfs.h"
#include "events/range_list.h"
#include "events/table.h"
#include "lib/base/text.h"

/* From here up to 0xbf the architecture only recommends meanings, and older cores have others. */
#define FIRST_RECOMMENDED_CODE 0x40
#define LAST_RECOMMENDED_CODE 0xbf
#define LAST_ARMV7_COMMON_CODE 0x1d

struct catalog *catalog_create(void)
{
	return calloc(1, sizeof(struct catalog));
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	vec_free(&catalog->entries);
	arena_free(&catalog->strings);
	free(catalog);
}

static struct catalog_entry *find_entry(const struct catalog *catalog, const char *name)
{
	vec_for_each(entry, &catalog->entries) {
		if (names_equal(entry->name, name))
			return entry;
	}
	return NULL;
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name)
{
	return find_entry(catalog, name);
}

const struct catalog_entry *catalog_find_config(const struct catalog *catalog, uint64_t config)
{
	const struct catalog_entry *best = NULL;

	vec_for_each(entry, &catalog->entries) {
		if (entry->config == config && (!best || entry->origins > best->origins))
			best = entry;
	}
	return best;
}

struct error *catalog_add(struct catalog *catalog, const char *name, const char *description,
			  uint64_t config, enum catalog_origin origin)
{
	struct catalog_entry *known = find_entry(catalog, name);

	if (known) {
		/* Later architectures took names that a core already had for events of its own. */
		if (known->origins == FROM_ARCHITECTURE && known->config != config)
			*known = (struct catalog_entry){ known->name, "", .config = config };
		if (known->config == config) {
			known->origins |= origin;
			known->description = description[0] ? description : known->description;
		}
		return NULL;
	}

	char *copy = arena_strdup(&catalog->strings, name);

	TRY_ALLOC(copy);
	for (char *c = copy; *c; c++)
		*c = toupper((unsigned char)*c);

	struct catalog_entry entry = {
		.name = copy,
		.description = description,
		.config = config,
		.origins = origin,
	};

	TRY_ALLOC(vec_push(&catalog->entries, entry));
	return NULL;
}

uint64_t catalog_config_limit(const struct core_type *type)
{
	/* Qualcomm's own events carry a region and a group above the code. */
	if (text_starts_with(type->model.name, "krait") ||
	    text_starts_with(type->model.name, "scorpion"))
		return 0xfffff;
	if (type->driver == PMU_OTHER)
		return UINT64_MAX;
	return type->driver == PMU_ARMV8 ? 0xffff : 0xff;
}

static struct error *add_sysfs_events(struct catalog *catalog, const char *root,
				      const char *pmu_name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PMU_DIRECTORY "/%s/events", root, pmu_name);

	AUTO(closedir) DIR *directory = opendir(path);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		uint64_t config;

		/* NAME.scale and NAME.unit are no events. */
		if (!strchr(entry->d_name, '.') &&
		    pmu_read_event(root, pmu_name, entry->d_name, &config))
			TRY(catalog_add(catalog, entry->d_name, "", config, FROM_SYSFS));
	}
	return NULL;
}

/* Whether an architected `code` can mean nothing else on a core that is not known to have it. */
static bool code_is_reserved(const struct core_model *model, uint64_t code)
{
	if (code >= FIRST_RECOMMENDED_CODE && code <= LAST_RECOMMENDED_CODE)
		return model->generic && model->family == PMU_ARMV8;
	if (model->family == PMU_ARMV7)
		return code <= LAST_ARMV7_COMMON_CODE;
	return model->family == PMU_ARMV8;
}

static struct error *add_table_events(struct catalog *catalog, const struct core_type *type)
{
	const struct core_model *model = &type->model;

	table_for_each(row, TABLE_EVENTS) {
		bool architected = !strcmp(row.section, "architected");
		uint64_t code = strtoul(row.key, NULL, 16);
		bool own = architected ? range_list_contains(model->architected, 16, code) :
					 words_contain(model->sets, row.section);
		const char *description = row.value;
		char name[WORD_MAX];

		if (code > catalog_config_limit(type))
			continue;
		next_word(&description, name);
		if (own)
			TRY(catalog_add(catalog, name, description, code, FROM_TABLES));
		if (architected && (own || code_is_reserved(model, code)))
			TRY(catalog_add(catalog, name, description, code, FROM_ARCHITECTURE));
	}
	return NULL;
}

/* The codes for which an ARMv8 PMU has a bit in PMCEID, which the kernel's list follows. */
static bool has_identification_bit(uint64_t code)
{
	return (code & ~UINT64_C(0x4000)) < 0x40;
}

static void judge_entries(struct catalog *catalog, const struct core_type *type)
{
	bool pmu_was_asked = false;

	vec_for_each(entry, &catalog->entries)
		pmu_was_asked |= type->driver == PMU_ARMV8 && (entry->origins & FROM_SYSFS);

	vec_for_each(entry, &catalog->entries) {
		unsigned int origins = 0;

		vec_for_each(other, &catalog->entries)
			origins |= other->config == entry->config ? other->origins : 0;
		/* The ARMv7 driver shows one fixed list, whatever the core implements. */
		if (type->driver == PMU_ARMV7)
			origins &= ~FROM_SYSFS;
		entry->documented = origins & ~FROM_ARCHITECTURE;
		entry->advertised = entry->documented;
		if (pmu_was_asked && has_identification_bit(entry->config) &&
		    entry->config != type->cycles_config)
			entry->advertised = origins & FROM_SYSFS;
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct catalog_entry *a = left, *b = right;

	return COMPARE(a->config, b->config) ?: strcmp(a->name, b->name);
}

static int compare_names(const void *left, const void *right)
{
	const struct catalog_entry *a = left, *b = right;

	return strcmp(a->name, b->name);
}

struct error *catalog_of(const struct machine *machine, uint32_t core_type,
			 const struct catalog **out)
{
	const struct core_type *type = &machine->core_types[core_type];
	struct catalog *catalog = type->catalog;

	*out = catalog;
	if (catalog->loaded)
		return NULL;
	if (type->has_cycles)
		TRY(catalog_add(catalog, CYCLES_NAME, CYCLES_DESCRIPTION, type->cycles_config,
				FROM_TABLES));
	TRY(catalog_add_libpfm(catalog, machine, type));
	if (type->pmu_name[0])
		TRY(add_sysfs_events(catalog, machine->root, type->pmu_name));
	TRY(add_table_events(catalog, type));
	judge_entries(catalog, type);
	vec_sort(&catalog->entries, type->driver == PMU_OTHER ? compare_names : compare_entries);
	catalog->loaded = true;
	return NULL;
}
