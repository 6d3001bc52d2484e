// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libpfm4 detects one core, but lets us walk the table of any that it was built with. So a known
 * ARM core takes its table by name, which serves every cluster. Detection serves the others.
 */
#include <elf.h>
#include <perfmon/pfmlib.h>

#include "events/catalog.h"
#include "events/event.h"
#include "lib/base/text.h"

/* The mode, interrupt and enable bits of an x86 event select register: the kernel sets them. */
#define X86_CONTROL_BITS UINT64_C(0x530000)

/* Leaves out what needs a second register, or a unit mask that was not given. */
static struct error *add_x86_event(struct catalog *catalog, const char *pmu, const char *event,
				   const char *mask, const char *description)
{
	char text[3 * EVENT_NAME_MAX];
	uint64_t code = 0;
	pfm_pmu_encode_arg_t encoding = { .size = sizeof(encoding), .codes = &code, .count = 1 };

	snprintf(text, sizeof(text), "%s::%s%s%s", pmu, event, mask[0] ? ":" : "", mask);
	if (pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &encoding) !=
	    PFM_SUCCESS)
		return NULL;
	if (snprintf(text, sizeof(text), "%s%s%s", event, mask[0] ? "." : "", mask) >=
	    EVENT_NAME_MAX)
		return NULL;
	return catalog_add(catalog, text, description, code & ~X86_CONTROL_BITS, FROM_LIBPFM);
}

static struct error *add_x86_masks(struct catalog *catalog, const char *pmu,
				   const pfm_event_info_t *event)
{
	TRY(add_x86_event(catalog, pmu, event->name, "", event->desc));
	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			TRY(add_x86_event(catalog, pmu, event->name, mask.name, mask.desc));
	}
	return NULL;
}

static struct error *add_pmu(struct catalog *catalog, const struct machine *machine,
			     const struct core_type *type, const pfm_pmu_info_t *pmu)
{
	for (int i = pmu->first_event; i != -1; i = pfm_get_event_next(i)) {
		pfm_event_info_t event = { .size = sizeof(event) };

		if (pfm_get_event_info(i, PFM_OS_NONE, &event) != PFM_SUCCESS)
			break;
		if (machine_arch(machine)->has_unit_masks)
			TRY(add_x86_masks(catalog, pmu->name, &event));
		else if (event.code <= catalog_config_limit(type))
			TRY(catalog_add(catalog, event.name, event.desc, event.code, FROM_LIBPFM));
	}
	return NULL;
}

/* On a hybrid x86, libpfm4 finds both PMUs. It describes them as P-Core and E-Core. */
static bool fits_hybrid_core(const pfm_pmu_info_t *pmu, const struct core_type *type)
{
	if (!strcmp(pmu->name, "ix86arch"))
		return true;
	if (!strstr(pmu->desc, "-Core"))
		return false;
	return (strstr(pmu->desc, "E-Core") != NULL) == !strcmp(type->pmu_name, "cpu_atom");
}

static bool describes_core(const pfm_pmu_info_t *pmu, const struct machine *machine,
			   const struct core_type *type)
{
	if (type->model.libpfm_name[0])
		return !strcmp(pmu->name, type->model.libpfm_name);
	if (!pmu->is_present || pmu->type != PFM_PMU_TYPE_CORE)
		return false;
	if (machine_arch(machine)->has_cpuid)
		return !text_starts_with(pmu->name, "arm") &&
		       (!text_starts_with(type->pmu_name, "cpu_") || fits_hybrid_core(pmu, type));
	return machine->live && machine->core_type_count == 1;
}

struct error *catalog_add_libpfm(struct catalog *catalog, const struct machine *machine,
				 const struct core_type *type)
{
	if (!type->model.libpfm_name[0] && !type->model.generic)
		return NULL;
	if (pfm_initialize() != PFM_SUCCESS)
		return NULL;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) == PFM_SUCCESS &&
		    describes_core(&pmu, machine, type))
			TRY(add_pmu(catalog, machine, type, &pmu));
	}
	return NULL;
}
