/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel takes longer to print its symbols than a short recording takes in all, so root keeps
 * the table from one recording to the next. It holds offsets, and no address.
 */
#pragma once

#include "daemon/collect/kallsyms.h"

/* Says whose table a cache holds: this boot's, with these modules. */
struct kallsyms_key {
	char boot_id[40], uevent_count[24];
	uint64_t image_count;
};

/* For a table that has its images and no more. False where nothing should be cached. */
bool kallsyms_cache_key(const struct kallsyms *table, struct kallsyms_key *key);
/* Gives the table its symbols, once the kernel's base is known. Generated code is not among them.
 */
bool kallsyms_cache_read(const char *directory, const struct kallsyms_key *key,
			 struct kallsyms *table);
/* Does what it can: without a cache the next start is only slower. */
void kallsyms_cache_write(const char *directory, const struct kallsyms_key *key,
			  const struct kallsyms *table);
