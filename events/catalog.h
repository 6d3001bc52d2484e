/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The named events of one type of core: libpfm4's, then those in sysfs, then our tables'. */
#pragma once

#include "events/machine.h"
#include "lib/base/vec.h"

#define CYCLES_NAME "CPU_CYCLES"
#define CYCLES_DESCRIPTION "Clock cycles of the core"

enum catalog_origin {
	FROM_LIBPFM = 1,
	FROM_SYSFS = 2,
	FROM_TABLES = 4, /* as an event of this very core */
	FROM_ARCHITECTURE = 8,
};

struct catalog_entry {
	const char *name;	 /* in upper case. An x86 unit mask follows a dot */
	const char *description; /* or "" */
	uint64_t config;
	unsigned int origins;
	bool documented; /* some source says that the core has an event with this code */
	bool advertised; /* and the PMU, where it can be asked, agrees */
};

struct catalog {
	VEC(struct catalog_entry) entries;
	struct arena strings;
	bool loaded;
};

struct catalog *catalog_create(void);
void catalog_destroy(struct catalog *catalog); /* accepts NULL */

/* Fills the catalog of a core type on first use. It lives as long as `machine`. */
struct error *catalog_of(const struct machine *machine, uint32_t core_type,
			 const struct catalog **out);
/* Both return NULL if there is none. Of several names for a code, the latest source's is given. */
const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name);
const struct catalog_entry *catalog_find_config(const struct catalog *catalog, uint64_t config);

/* The highest raw code that the kernel's driver takes whole; it drops higher bits silently. */
uint64_t catalog_config_limit(const struct core_type *type);

/* For the sources. The first that has a name for this very core sets its code. `description` is
 * static. */
struct error *catalog_add(struct catalog *catalog, const char *name, const char *description,
			  uint64_t config, enum catalog_origin origin);
struct error *catalog_add_libpfm(struct catalog *catalog, const struct machine *machine,
				 const struct core_type *type);
