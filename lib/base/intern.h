/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives each distinct run of bytes (a string, or a struct with zeroed padding) a dense id from 1
 * up, and keeps one copy of it. A zeroed table is empty.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"

struct interned {
	const void *bytes;
	uint32_t size;
	uint32_t same_hash; /* the id of an earlier entry, or 0 */
};

struct intern_table {
	VEC(struct interned) entries;
	struct u64_map by_hash;
	struct arena copies;
};

/* Returns 0 when memory runs out. A new entry's id equals intern_count(). */
uint32_t intern(struct intern_table *table, const void *bytes, size_t size);
/* Returns 0 for bytes that were never added. */
uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size);
void intern_table_free(struct intern_table *table);

static inline uint32_t intern_string(struct intern_table *table, const char *text)
{
	return intern(table, text, strlen(text));
}

static inline uint32_t intern_count(const struct intern_table *table)
{
	return table->entries.count;
}

/* Adds `text`, and says whether this is the first time. */
static inline bool intern_is_new(struct intern_table *table, const char *text)
{
	uint32_t known = intern_count(table);

	return intern_string(table, text) > known;
}

/* The copy: aligned to 8, followed by a NUL, and in place until the table is freed. */
static inline const void *intern_get(const struct intern_table *table, uint32_t id)
{
	return table->entries.items[id - 1].bytes;
}

uint64_t hash_bytes(const void *bytes, size_t size);
