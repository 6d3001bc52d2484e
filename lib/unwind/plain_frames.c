// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All of this is inlined for each word size, so that sizes and counts are constants. It counts in
 * offsets into the range of the stack, which fit a register of a 32-bit machine.
 */
#include "lib/unwind/plain_frames.h"

struct plain_walk {
	struct cursor *cursor;
	const struct code_region *region;
	const struct step_cache *cache;
	const struct stack_range *range;
	const uint8_t *stack, *frame_registers;
	size_t stack_size, sp;
	uint32_t stack_start;
	uint64_t pc, key_base, address_mask;
	uint8_t word_size, frame_register_count, sp_number;
};

static ALWAYS_INLINE uint64_t narrowed(const struct plain_walk *walk, uint64_t value)
{
	return walk->word_size == 4 ? (uint32_t)value : value;
}

static ALWAYS_INLINE const struct step *find_step(const struct plain_walk *walk,
						  enum step_role role)
{
	uint64_t offset = narrowed(walk, walk->pc - walk->key_base);
	const struct step *step = step_cache_find(walk->cache, step_key(offset, role));

	return likely(offset < STEP_OFFSET_LIMIT && step && step->is_plain) ? step : NULL;
}

/* False unless the whole frame is in the range. */
static ALWAYS_INLINE bool find_cfa(const struct plain_walk *walk, const struct step *step,
				   size_t *cfa)
{
	uint8_t reg = step->rule.cfa_register;

	*cfa = walk->sp;
	if (reg != walk->sp_number) {
		if (!cursor_knows(walk->cursor, reg) ||
		    walk->cursor->registers[reg] - walk->range->start > walk->stack_size)
			return false;
		*cfa = walk->cursor->registers[reg] - walk->range->start;
	}
	*cfa += step->rule.cfa_offset;
	return likely(*cfa <= walk->stack_size && *cfa >= walk->sp + step->depth);
}

static ALWAYS_INLINE bool leave_frame(struct plain_walk *walk, enum step_role role,
				      struct walk_frame *frame)
{
	struct cursor *cursor = walk->cursor;
	const struct step *step = find_step(walk, role);
	bool is_return = role == ROLE_RETURN, thumb = walk->word_size == 4 && walk->pc & 1;
	size_t cfa;

	if (!step || !find_cfa(walk, step, &cfa))
		return false;

	const struct place *returns = &step->rule.return_address;
	bool is_on_stack = is_return || returns->kind == PLACE_STACK;

	if (!is_on_stack && !cursor_knows(cursor, returns->reg))
		return false;
	frame->address = narrowed(walk, walk->pc - thumb - is_return);
	frame->region = walk->region;
	frame->interrupted = !is_return;
	frame->thumb = thumb;
	frame->call = step->call;
	frame->sp = walk->stack_start + walk->sp;
	frame->return_slot = is_return && step->rule.cfa_register == walk->sp_number ?
				     walk->stack_start + cfa + returns->offset :
				     0;

	walk->pc = is_on_stack ? load_word(walk->stack + cfa + returns->offset, walk->word_size) :
				 cursor->registers[returns->reg];
	frame->returns_to = walk->pc;
	walk->pc &= walk->address_mask;
	walk->sp = cfa;
#pragma GCC unroll 4
	for (size_t i = 0; i < walk->frame_register_count; i++)
		if (step->saved[i])
			cursor->registers[walk->frame_registers[i]] =
				load_word(walk->stack + cfa + step->saved[i], walk->word_size);
	cursor->known_registers |= step->saved_mask;
	return true;
}

/* The other registers hold what the interrupted function left in them. */
static ALWAYS_INLINE uint32_t callers_registers(const struct plain_walk *walk)
{
	uint32_t mask = register_bit(walk->sp_number);

#pragma GCC unroll 4
	for (size_t i = 0; i < walk->frame_register_count; i++)
		mask |= register_bit(walk->frame_registers[i]);
	return mask;
}

static ALWAYS_INLINE struct walk_frame *
walk_range(struct cursor *cursor, const struct stack_range *range, size_t sp_limit,
	   struct walk_frame *frame, const struct walk_frame *end, const uint8_t word_size)
{
	const struct code_region *region = cursor->region;
	const struct step_cache *cache = unwind_rules_cache(region->rules);
	const uint64_t address_mask = word_size == 4 ? UINT32_MAX : cursor->address_mask;
	const uint64_t start = region->start, size = region->end - region->start;
	struct plain_walk walk = {
		.cursor = cursor,
		.region = region,
		.cache = cache,
		.range = range,
		.stack = range->bytes,
		.frame_registers = cursor->arch->frame_registers,
		.stack_size = range->size,
		.sp = cursor_sp(cursor) - range->start,
		.stack_start = range->start,
		.pc = cursor->pc & address_mask,
		.key_base = region->bias + cache->base,
		.address_mask = address_mask,
		.word_size = word_size,
		.frame_register_count = word_size == 4 ? 4 : 2,
		.sp_number = cursor->arch->sp,
	};

	if (cursor->role == ROLE_INTERRUPTED) {
		if (frame == end || !leave_frame(&walk, ROLE_INTERRUPTED, frame))
			return frame;
		cursor->known_registers &= callers_registers(&walk);
		cursor->role = ROLE_RETURN;
		frame++;
	}
	while (frame < end && walk.sp < sp_limit &&
	       narrowed(&walk, walk.pc - start) < narrowed(&walk, size) &&
	       leave_frame(&walk, ROLE_RETURN, frame))
		frame++;
	cursor->pc = walk.pc;
	cursor->registers[walk.sp_number] = range->start + walk.sp;
	return frame;
}

struct walk_frame *walk_plain_frames(struct cursor *cursor, const uint32_t *stop_sp,
				     struct walk_frame *frame, const struct walk_frame *end)
{
	const struct code_region *region = cursor->region;

	if (cursor->role == ROLE_INTERRUPTED_ANY_STATE || cursor->sp_is_guess ||
	    region->kind != CODE_IMAGE || !region->rules ||
	    unwind_rules_cache(region->rules)->arch != cursor->arch)
		return frame;

	const struct stack_range *range = cursor_range_at(cursor, cursor_sp(cursor));

	if (!range)
		return frame;

	size_t sp_limit = stop_sp ? *stop_sp - (uint32_t)range->start : SIZE_MAX;

	return cursor->arch->word_size == 4 ? walk_range(cursor, range, sp_limit, frame, end, 4) :
					      walk_range(cursor, range, sp_limit, frame, end, 8);
}
