// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/map.h"

#define FIRST_SLOTS 16
#define MAX_SLOTS (UINT32_C(1) << 30)

static bool make_room(struct u64_map *map)
{
	if (map->slots && map->count < map->mask - map->mask / 4)
		return true;

	uint32_t slot_count = map->slots ? (map->mask + 1) * 2 : FIRST_SLOTS;
	struct u64_map grown = { .mask = slot_count - 1, .count = map->count };

	grown.slots = slot_count <= MAX_SLOTS ? calloc(slot_count, sizeof(*grown.slots)) : NULL;
	if (!grown.slots)
		return false;
	u64_map_for_each(entry, map)
		*u64_map_probe(&grown, entry->key) = *entry;
	free(map->slots);
	*map = grown;
	return true;
}

bool u64_map_set(struct u64_map *map, uint64_t key, uint64_t value)
{
	if (!make_room(map))
		return false;

	struct u64_map_entry *slot = u64_map_probe(map, key);

	map->count += !slot->value;
	*slot = (struct u64_map_entry){ key, value };
	return true;
}

bool u64_map_add(struct u64_map *map, uint64_t key, uint64_t amount)
{
	uint64_t sum;

	/* Saturate: a sum that wrapped to 0 would free the slot. */
	if (__builtin_add_overflow(u64_map_get(map, key), amount, &sum))
		sum = UINT64_MAX;
	return !sum || u64_map_set(map, key, sum);
}

void u64_map_remove(struct u64_map *map, uint64_t key)
{
	if (!u64_map_get(map, key))
		return;

	/* Move later entries of the run back, so that no probe stops early at the hole. */
	uint32_t hole = u64_map_probe(map, key) - map->slots;

	for (uint32_t i = (hole + 1) & map->mask; map->slots[i].value; i = (i + 1) & map->mask) {
		uint32_t from_home = (i - hash_u64(map->slots[i].key)) & map->mask;

		if (from_home >= ((i - hole) & map->mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void u64_map_free(struct u64_map *map)
{
	free(map->slots);
	*map = (struct u64_map){ 0 };
}
