// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/intern.h"

/* Depends on the machine's byte order: for tables in memory, not for files. */
uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = size;

	while (size) {
		uint64_t word = 0;
		size_t step = MIN(size, sizeof(word));

		/* A copy of a known size is one load, not a call. */
		if (likely(step == sizeof(word)))
			memcpy(&word, next, sizeof(word));
		else
			memcpy(&word, next, step);
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
		next += step;
		size -= step;
	}
	return hash;
}

static uint32_t find_from(const struct intern_table *table, uint32_t id, const void *bytes,
			  size_t size)
{
	while (id) {
		const struct interned *entry = &table->entries.items[id - 1];

		if (entry->size == size && (!size || !memcmp(entry->bytes, bytes, size)))
			break;
		id = entry->same_hash;
	}
	return id;
}

uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size)
{
	return find_from(table, u64_map_get(&table->by_hash, hash_bytes(bytes, size)), bytes, size);
}

uint32_t intern(struct intern_table *table, const void *bytes, size_t size)
{
	uint64_t hash = hash_bytes(bytes, size);
	struct interned entry = { .size = size, .same_hash = u64_map_get(&table->by_hash, hash) };
	uint32_t id = find_from(table, entry.same_hash, bytes, size);

	if (id)
		return id;
	entry.bytes = arena_copy(&table->copies, bytes, size);
	if (!entry.bytes || !vec_push(&table->entries, entry))
		return 0;
	if (!u64_map_set(&table->by_hash, hash, table->entries.count)) {
		table->entries.count--;
		return 0;
	}
	return table->entries.count;
}

void intern_table_free(struct intern_table *table)
{
	vec_free(&table->entries);
	u64_map_free(&table->by_hash);
	arena_free(&table->copies);
}
