/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hash map from 64-bit keys to non-zero 64-bit values (ids, sums or pointers). A zeroed map is
 * empty. It is ours because the hot path looks up every frame of every sample: the library maps
 * cost an allocation per entry or an indirect call per probe.
 */
#pragma once

#include "lib/base/util.h"

struct u64_map_entry {
	uint64_t key;
	uint64_t value; /* 0 marks a free slot */
};

struct u64_map {
	struct u64_map_entry *slots;
	uint32_t mask; /* the number of slots, less one */
	uint32_t count;
};

static inline uint32_t hash_u64(uint64_t key)
{
	return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* The slot that holds `key`, or the free one where it would go. The map must have slots. */
static inline struct u64_map_entry *u64_map_probe(const struct u64_map *map, uint64_t key)
{
	uint32_t i = hash_u64(key) & map->mask;

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & map->mask;
	return &map->slots[i];
}

/* Returns 0 for a key that is not there. */
static inline uint64_t u64_map_get(const struct u64_map *map, uint64_t key)
{
	return map->slots ? u64_map_probe(map, key)->value : 0;
}

/* Adds or replaces. `value` is not 0. Returns false when memory runs out. */
MUST_CHECK bool u64_map_set(struct u64_map *map, uint64_t key, uint64_t value);
/* Adds `amount` to the value of `key`. */
MUST_CHECK bool u64_map_add(struct u64_map *map, uint64_t key, uint64_t amount);
void u64_map_remove(struct u64_map *map, uint64_t key);
/* Leaves the map empty and usable. */
void u64_map_free(struct u64_map *map);

static inline void *u64_map_get_pointer(const struct u64_map *map, uint64_t key)
{
	return (void *)(uintptr_t)u64_map_get(map, key);
}

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Declares `entry`. The body must not add or remove keys. */
#define u64_map_for_each(entry, map) \
	for (struct u64_map_entry *entry = (map)->slots; \
	     entry && entry <= (map)->slots + (map)->mask; entry++) \
		if (!entry->value) { \
		} else
