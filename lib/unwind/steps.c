// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/steps.h"

#define SLOTS_MIN 64
#define SLOTS_MAX (1 << 17) /* 1 MiB */
#define DISTINCT_MAX 4096

struct error *step_cache_init(struct step_cache *cache, const struct arch *arch, uint64_t base)
{
	*cache = (struct step_cache){ .mask = SLOTS_MIN - 1, .base = base, .arch = arch };
	TRY_ALLOC(cache->slots = calloc(SLOTS_MIN, sizeof(*cache->slots)));
	return NULL;
}

void step_cache_free(struct step_cache *cache)
{
	free(cache->slots);
	intern_table_free(&cache->distinct);
}

static bool grow(struct step_cache *cache)
{
	struct step_slot *old = cache->slots;
	uint32_t size = cache->mask + 1;
	struct step_slot *slots = size < SLOTS_MAX ? calloc(2 * size, sizeof(*slots)) : NULL;

	if (!slots)
		return false;
	cache->slots = slots;
	cache->mask = 2 * size - 1;
	for (uint32_t i = 0; i < size; i++)
		if (old[i].step)
			*step_cache_probe(cache, old[i].key) = old[i];
	free(old);
	return true;
}

static void forget_all(struct step_cache *cache)
{
	memset(cache->slots, 0, (cache->mask + 1) * sizeof(*cache->slots));
	cache->count = 0;
	intern_table_free(&cache->distinct);
	cache->distinct = (struct intern_table){};
}

static bool is_in_frame(const struct arch *arch, struct place place)
{
	return place.kind == PLACE_STACK && place.offset <= -arch->word_size;
}

static void digest(const struct arch *arch, enum step_role role, struct step *step)
{
	const struct frame_rule *rule = &step->rule;
	bool is_saved = is_in_frame(arch, rule->return_address);
	int64_t lowest = is_saved ? rule->return_address.offset : 0;

	if (rule->kind != RULE_FRAME || rule->cfa_is_loaded || step->landmark)
		return;
	if (role == ROLE_RETURN ? step->call == CALL_NONE || !is_saved :
				  !is_saved && rule->return_address.kind != PLACE_REGISTER)
		return;
	for (size_t i = 0; i < arch->frame_register_count; i++) {
		struct place place = rule->frame_registers[i];

		if (place.kind == PLACE_REGISTER && place.reg == arch->frame_registers[i])
			continue;
		if (!is_in_frame(arch, place))
			return;
		step->saved[i] = place.offset;
		step->saved_mask |= UINT32_C(1) << arch->frame_registers[i];
		lowest = MIN(lowest, place.offset);
	}
	step->depth = -lowest;
	step->is_plain = true;
}

void step_cache_add(struct step_cache *cache, uint32_t offset, enum step_role role,
		    struct step *step)
{
	uint32_t key = step_key(offset, role);

	digest(cache->arch, role, step);
	if ((cache->count > cache->mask / 2 && !grow(cache)) ||
	    intern_count(&cache->distinct) == DISTINCT_MAX)
		forget_all(cache);

	uint32_t id = intern(&cache->distinct, step, sizeof(*step));

	if (id) {
		*step_cache_probe(cache, key) = (struct step_slot){ key, id };
		cache->count++;
	}
}
