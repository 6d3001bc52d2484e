/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the walk needs to know of an address, and the cache that makes a warm walk cheap. */
#pragma once

#include "lib/base/intern.h"
#include "lib/unwind/calls.h"
#include "lib/unwind/landmarks.h"
#include "lib/unwind/rules.h"

enum step_role {
	ROLE_RETURN,
	ROLE_INTERRUPTED,
	ROLE_INTERRUPTED_ANY_STATE, /* it is not known whether the code is Thumb */
};

struct step {
	/*
	 * The common case, digested: the frame holds all that it saved in the `depth` bytes below
	 * the CFA. That includes its return address, unless it was interrupted.
	 */
	bool is_plain;
	uint32_t depth;
	uint32_t saved_mask;		    /* by register number */
	int32_t saved[FRAME_REGISTERS_MAX]; /* offsets from the CFA; 0 where it is untouched */

	uint8_t call;	  /* enum call_kind, for ROLE_RETURN */
	uint8_t landmark; /* enum landmark */
	bool thumb, is_unreadable;
	struct frame_rule rule;
};

struct step_slot {
	uint32_t key;
	uint32_t step; /* an id in `distinct`; 0 marks a free slot */
};

/* The first member of struct unwind_rules. Few steps differ, so addresses share them. */
struct step_cache {
	struct step_slot *slots; /* never full */
	uint32_t mask, count;
	uint64_t base;		 /* the link-time address that keys count from */
	const struct arch *arch; /* NULL for a machine that we cannot unwind */
	struct intern_table distinct;
};

/* Keys reach this far from the base. */
#define STEP_OFFSET_LIMIT (UINT32_C(1) << 30)

struct error *step_cache_init(struct step_cache *cache, const struct arch *arch, uint64_t base);
void step_cache_free(struct step_cache *cache);
/* Fills in the digest of `step` and remembers it, memory permitting. May forget all others. */
void step_cache_add(struct step_cache *cache, uint32_t offset, enum step_role role,
		    struct step *step);

/* On ARM, `offset` carries the Thumb bit. */
static inline uint32_t step_key(uint32_t offset, enum step_role role)
{
	return offset << 2 | role;
}

static inline struct step_slot *step_cache_probe(const struct step_cache *cache, uint32_t key)
{
	uint32_t i = key * UINT32_C(0x9e3779b1) >> 15 & cache->mask;

	while (unlikely(cache->slots[i].key != key) && cache->slots[i].step)
		i = (i + 1) & cache->mask;
	return &cache->slots[i];
}

static inline const struct step *step_cache_find(const struct step_cache *cache, uint32_t key)
{
	uint32_t id = step_cache_probe(cache, key)->step;

	return likely(id) ? intern_get(&cache->distinct, id) : NULL;
}

static inline const struct step_cache *unwind_rules_cache(const struct unwind_rules *rules)
{
	return (const struct step_cache *)rules;
}

/*
 * `address` is at link time, with its Thumb bit. The step lasts until the next call on `rules`.
 * `pace` may be NULL; where it puts work off, the step is unreadable.
 */
const struct step *unwind_rules_step(struct unwind_rules *rules, uint64_t address,
				     enum step_role role, struct unwind_pace *pace);
struct image *unwind_rules_image(struct unwind_rules *rules);
