// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/pmu_sysfs.h"

#include <limits.h>

#include "events/range_list.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static bool read_core_pmu(const char *root, const char *name, struct pmu *pmu)
{
	int64_t type;

	if (name[0] == '.' || strlen(name) >= sizeof(pmu->name))
		return false;
	/* Other PMUs have "cpumask" instead. ARM's have had "cpus" since Linux 4.9. */
	if (!file_read_line(pmu->cpus, sizeof(pmu->cpus), PMU_DIRECTORY "/%s/cpus", root, name)) {
		if (strcmp(name, "cpu") != 0 && !text_starts_with(name, "armv"))
			return false;
		pmu->cpus[0] = '\0';
	} else if (!pmu->cpus[0]) {
		return false;
	}
	if (!file_read_number(&type, PMU_DIRECTORY "/%s/type", root, name))
		return false;
	pmu->type = type;
	return snprintf(pmu->name, sizeof(pmu->name), "%s", name) < (int)sizeof(pmu->name);
}

struct error *pmu_list_read(const char *root, pmu_list *pmus)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PMU_DIRECTORY, root);

	AUTO(closedir) DIR *directory = opendir(path);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		struct pmu pmu;

		if (read_core_pmu(root, entry->d_name, &pmu))
			TRY_ALLOC(vec_push(pmus, pmu));
	}
	return NULL;
}

const struct pmu *pmu_of_cpu(const pmu_list *pmus, uint32_t cpu)
{
	vec_for_each(pmu, pmus) {
		if (!pmu->cpus[0] || range_list_contains(pmu->cpus, 10, cpu))
			return pmu;
	}
	return NULL;
}

/* Spreads `value` over the bits that a format such as "config:0-7,32-35" names. */
static bool place_field(const char *format, uint64_t value, uint64_t *config)
{
	if (!text_starts_with(format, "config:"))
		return false;

	const char *bits = format + strlen("config:");

	for (uint64_t bit, last; range_list_next(&bits, 10, &bit, &last);)
		for (; bit <= MIN(last, 63); bit++, value >>= 1)
			*config |= (value & 1) << bit;
	return !value;
}

bool pmu_read_event(const char *root, const char *pmu_name, const char *event, uint64_t *config)
{
	char terms[256], format[64];

	if (!file_read_line(terms, sizeof(terms), PMU_DIRECTORY "/%s/events/%s", root, pmu_name,
			    event))
		return false;
	*config = 0;
	for (char *rest = terms, *term; (term = strsep(&rest, ","));) {
		const char *field = strsep(&term, "=");
		uint64_t value = 1;

		if (term && !text_to_u64(term, 0, &value))
			return false;
		/* Every CPU's PMU has its event number at bit 0, so a small one needs no format. */
		if (!strcmp(field, "event") && value <= 0xff)
			*config |= value;
		else if (!file_read_line(format, sizeof(format), PMU_DIRECTORY "/%s/format/%s",
					 root, pmu_name, field) ||
			 !place_field(format, value, config))
			return false;
	}
	return true;
}
