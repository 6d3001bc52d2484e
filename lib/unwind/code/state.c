// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/state.h"

static const struct value unknown;

static struct value constant(uint32_t number)
{
	return (struct value){ .kind = VALUE_CONSTANT, .number = number };
}

static struct value original(uint8_t reg, uint32_t number)
{
	return (struct value){ .kind = VALUE_ORIGINAL, .reg = reg, .number = number };
}

void state_init(struct state *state, const struct arch *arch)
{
	*state = (struct state){ .arch = arch, .spill_at = NO_OFFSET };
	state->registers[arch->sp] = original(arch->sp, 0);
	state->registers[REGISTER_ZERO] = constant(0);
	for (unsigned int kept = 0; kept < KEPT_COUNT; kept++) {
		uint8_t reg = kept_register(arch, kept);

		state->slots[kept] = NO_OFFSET;
		if (reg != NO_REGISTER)
			state->registers[reg] = original(reg, 0);
		if (kept != KEPT_LR)
			state->frame_register_mask |= register_bit(reg);
	}
}

void state_push_return_address(struct state *state)
{
	const struct arch *arch = state->arch;

	state->slots[KEPT_LR] = -arch->word_size;
	state->registers[arch->sp] = original(arch->sp, -arch->word_size);
	state->registers[arch->lr] = unknown;
}

uint8_t state_holder(const struct state *state, unsigned int kept)
{
	uint8_t own = kept_register(state->arch, kept);

	if (own == NO_REGISTER || value_is_original(state->registers[own], own))
		return own;
	if (!state->has_moved_original)
		return NO_REGISTER;
	for (unsigned int reg = 0; reg <= MAX(state->arch->sp, state->arch->lr); reg++) {
		if (value_is_original(state->registers[reg], own))
			return reg;
	}
	return NO_REGISTER;
}

static inline struct value add_number(struct value value, uint32_t number)
{
	if (!number)
		return value;
	if (value.kind == VALUE_UNKNOWN || value.kind == VALUE_SLOT ||
	    value.kind == VALUE_RETURNED || value.kind == VALUE_GLOBAL)
		return unknown;
	value.number += number;
	return value;
}

/* Whatever is not a constant or an entry of a table may serve as an index. */
static struct value shift_left(struct value value, unsigned int shift)
{
	if (value.kind == VALUE_CONSTANT)
		return constant(value.number << shift);
	if (value.kind != VALUE_ENTRY && value.kind != VALUE_INDEX)
		value = (struct value){ .kind = VALUE_INDEX };
	if (value.shift + shift > 3)
		return unknown;
	value.shift += shift;
	value.number <<= shift;
	return value;
}

static struct value add_registers(const struct state *state, const struct instruction *insn)
{
	struct value base = state->registers[insn->base], index = state->registers[insn->index];

	if (index.kind == VALUE_CONSTANT && base.kind != VALUE_UNKNOWN) {
		uint32_t number = index.number << insn->shift;

		return add_number(base, insn->subtracts ? -number : number);
	}
	if (insn->subtracts)
		return unknown;
	if (index.kind == VALUE_CONSTANT)
		return add_number(shift_left(base, 0), index.number << insn->shift);
	if (base.kind != VALUE_CONSTANT)
		return unknown;
	if (index.kind == VALUE_ORIGINAL && index.reg == state->arch->sp && !insn->shift)
		return add_number(index, base.number);
	index = shift_left(index, insn->shift);
	if (index.kind == VALUE_ENTRY)
		index.is_signed |= insn->is_signed;
	return add_number(index, base.number);
}

static struct value index_up_to(uint32_t last)
{
	return (struct value){ .kind = VALUE_INDEX,
			       .count = last < VALUE_COUNT_MAX ? last + 1 : 0 };
}

/* What lies below sp is dead: a signal handler may overwrite it at any time. */
static void release_slots(struct state *state)
{
	int32_t sp = state_stack_offset(state, state->arch->sp);

	for (unsigned int kept = 0; kept < KEPT_COUNT; kept++) {
		if (state->slots[kept] < sp)
			state->slots[kept] = NO_OFFSET;
	}
	if (state->slots[KEPT_LR] == NO_OFFSET)
		state->lr_is_reloaded = state->sp_is_restored = false;
}

static void set_sp(struct state *state, struct value value)
{
	state->held_back = 0;
	if (value.kind != VALUE_REALIGNED)
		state->spill_at = NO_OFFSET;
	if (value.kind != VALUE_ORIGINAL && value.kind != VALUE_REALIGNED) {
		value = (struct value){ .kind = VALUE_REALIGNED };
		state->sp_is_restored = false;
	}
	state->registers[state->arch->sp] = value;
	release_slots(state);
}

/* While sp is known, the address of a local is part of the frame only in a frame register. */
static inline bool bears_on_frame(const struct state *state, uint8_t reg, struct value value)
{
	uint8_t sp = state->arch->sp;

	return value.kind == VALUE_ORIGINAL &&
	       (value.reg != sp || state->frame_register_mask & register_bit(reg) ||
		state_stack_offset(state, sp) == NO_OFFSET);
}

static void set_any_register(struct state *state, uint8_t reg, struct value value)
{
	if (value.kind == VALUE_ORIGINAL && value.reg != reg && value.reg != state->arch->sp &&
	    reg != REGISTER_PC)
		state->has_moved_original = true;
	if (reg == state->arch->sp || bears_on_frame(state, reg, value) ||
	    bears_on_frame(state, reg, state->registers[reg]))
		state->frame_may_differ = true;
	if (reg == state->arch->sp)
		set_sp(state, value);
	else if (reg != REGISTER_ZERO)
		state->registers[reg] = value.kind == VALUE_REALIGNED ? unknown : value;
}

static ALWAYS_INLINE void set_register(struct state *state, uint8_t reg, struct value value)
{
	if (unlikely(value.kind == VALUE_ORIGINAL || value.kind == VALUE_REALIGNED ||
		     state->registers[reg].kind == VALUE_ORIGINAL || reg == state->arch->sp ||
		     reg == REGISTER_ZERO))
		set_any_register(state, reg, value);
	else
		state->registers[reg] = value;
}

static struct value table_entry(const struct state *state, const struct instruction *insn)
{
	struct value base = state->registers[insn->base], index = state->registers[insn->index];
	struct value entry = { .kind = VALUE_ENTRY,
			       .size = insn->size,
			       .is_signed = insn->is_signed };

	if (base.kind == VALUE_CONSTANT) {
		entry.table = base.number + insn->immediate;
		entry.count = index.kind == VALUE_INDEX && !index.number ? index.count : 0;
	} else if (base.kind == VALUE_INDEX && index.kind == VALUE_CONSTANT) {
		entry.table = base.number + index.number + insn->immediate;
		entry.count = base.count;
	}
	return entry;
}

static struct value load_from_stack(struct state *state, int32_t offset, uint8_t dest)
{
	for (unsigned int kept = 0; kept < KEPT_COUNT; kept++) {
		uint8_t reg = kept_register(state->arch, kept);

		if (state->slots[kept] != offset || offset == NO_OFFSET)
			continue;
		/* Compilers' tables name the slot of lr until sp has passed it, and so do we. */
		if (dest == reg && kept == KEPT_LR)
			state->lr_is_reloaded = true;
		else if (dest == reg)
			state->slots[kept] = NO_OFFSET;
		else if (dest != REGISTER_PC && value_is_original(state->registers[reg], reg))
			state->registers[reg] = unknown; /* another path may have overwritten it */
		return original(reg, 0);
	}
	if (state->spill_at == offset && offset != NO_OFFSET)
		return original(state->arch->sp, state->spilled);
	return (struct value){ .kind = VALUE_SLOT, .reg = state->arch->sp, .number = offset };
}

static struct value load(struct state *state, const struct instruction *insn,
			 const struct code *code, struct value address, uint8_t dest)
{
	if (insn->index != REGISTER_ZERO || address.kind == VALUE_INDEX)
		return table_entry(state, insn);
	if (insn->size != state->arch->word_size)
		return unknown;
	if (address.kind == VALUE_CONSTANT && insn->base == REGISTER_PC)
		return constant(code_word(code, address_near(insn, address.number)));
	if (address.kind == VALUE_CONSTANT)
		return (struct value){ .kind = VALUE_GLOBAL };
	if (address.kind == VALUE_REALIGNED && state->spill_at != NO_OFFSET &&
	    (int32_t)address.number == state->spill_at)
		return original(state->arch->sp, state->spilled);
	if (address.kind != VALUE_ORIGINAL)
		return unknown;
	if (address.reg == state->arch->sp)
		return load_from_stack(state, address.number, dest);
	address.kind = VALUE_SLOT;
	return address;
}

static void store_on_stack(struct state *state, int32_t offset, struct value value)
{
	bool may_be_kept = value.kind == VALUE_ORIGINAL && !value.number;

#pragma GCC unroll 5
	for (unsigned int kept = 0; kept < KEPT_COUNT; kept++) {
		bool is_kept =
			may_be_kept && value_is_original(value, kept_register(state->arch, kept));

		if (state->slots[kept] == (is_kept ? NO_OFFSET : offset)) {
			state->slots[kept] = is_kept ? offset : NO_OFFSET;
			state->frame_may_differ = true;
		}
	}
}

bool state_has_frame_pointer(const struct state *state)
{
	for (unsigned int i = 0; i < state->arch->frame_register_count; i++) {
		if (state_stack_offset(state, state->arch->frame_registers[i]) != NO_OFFSET)
			return true;
	}
	return false;
}

static void store(struct state *state, struct value address, struct value value)
{
	uint8_t sp = state->arch->sp;

	if (address.kind == VALUE_ORIGINAL && address.reg == sp) {
		store_on_stack(state, address.number, value);
	} else if (address.kind == VALUE_REALIGNED && value.kind == VALUE_ORIGINAL &&
		   value.reg == sp && state->spill_at == NO_OFFSET &&
		   !state_has_frame_pointer(state)) {
		state->spill_at = address.number;
		state->spilled = value.number;
		state->frame_may_differ = true;
	}
}

static inline bool starts_frame(const struct state *state, const struct instruction *insn)
{
	const struct arch *arch = state->arch;

	if (state->registers[arch->lr].kind != VALUE_RETURNED)
		return false;
	if (insn->operation == OP_ADD)
		return insn->base == arch->lr && insn->dest != REGISTER_PC && !insn->immediate;
	return insn->operation == OP_STORE && insn->base == arch->sp &&
	       (insn->writeback || arch->instruction_set == SET_A64) &&
	       memchr(insn->registers, arch->lr, insn->count);
}

static bool hold_back_saves(struct state *state, const struct instruction *insn)
{
	uint32_t stored = state->stored;

	for (unsigned int i = 0; i < insn->count; i++) {
		uint8_t reg = insn->registers[i];

		if (reg >= 19 && reg <= A64_LR) {
			state->held_back |= UINT32_C(1) << reg & ~state->stored;
			state->stored |= UINT32_C(1) << reg;
		}
	}
	return state->stored != stored || insn->is_vector_save;
}

static __attribute__((noinline)) void transfer(struct state *state, const struct instruction *insn,
					       const struct code *code, struct effects *effects)
{
	struct value base = state->registers[insn->base], loaded[ARRAY_SIZE(insn->registers)];
	bool loads = insn->operation == OP_LOAD, is_indexed = insn->index != REGISTER_ZERO;

	effects->starts_frame = starts_frame(state, insn);
	for (unsigned int i = 0; i < insn->count; i++) {
		struct value address = add_number(base, insn->immediate + i * insn->size);

		if (loads)
			loaded[i] = load(state, insn, code, address, insn->registers[i]);
		else if (!is_indexed && insn->size == state->arch->word_size)
			store(state, address, state->registers[insn->registers[i]]);
	}
	if (!loads && insn->base == A64_SP)
		effects->saves_register = hold_back_saves(state, insn);
	if (insn->writeback)
		set_register(state, insn->base, add_number(base, insn->writeback));
	for (unsigned int i = 0; loads && i < insn->count; i++)
		set_register(state, insn->registers[i], loaded[i]);
	if (loads && !is_indexed && base.kind == VALUE_CONSTANT) {
		effects->literal = address_near(insn, base.number + insn->immediate);
		effects->literal_size = insn->size * MAX(insn->count, 1);
	}
}

/*
 * A thread starts where clone() or clone3() returns 0. Wrappers that give the child a stack of its
 * own take the flags from their caller, and keep no frame; fork() and vfork() have constant flags.
 */
static void make_system_call(struct state *state)
{
	const uint64_t clone = state->arch->system_calls.clone, clone3 = 435;
	struct value number = state->registers[state->arch->system_calls.number_register];

	state->is_cloning = number.kind == VALUE_CONSTANT &&
			    state->registers[0].kind != VALUE_CONSTANT &&
			    state_stack_offset(state, 0) == NO_OFFSET &&
			    (number.number == clone3 || number.number == clone);
	state->registers[0] = unknown;
}

static void add_immediate(struct state *state, const struct instruction *insn)
{
	const struct arch *arch = state->arch;

	set_register(state, insn->dest, add_number(state->registers[insn->base], insn->immediate));
	if (insn->dest == arch->sp && insn->base != arch->sp)
		state->sp_is_restored = state_stack_offset(state, arch->sp) != NO_OFFSET;
	/* The ABIs mark the outermost frame by clearing lr. */
	if (insn->dest == arch->lr && insn->base == REGISTER_ZERO && !insn->immediate &&
	    !state_has_return_address(state))
		state->is_outermost = state->frame_may_differ = true;
}

static void insert(struct state *state, const struct instruction *insn)
{
	struct value old = state->registers[insn->dest];
	uint32_t number = (old.number & ~(UINT32_C(0xffff) << insn->shift)) |
			  (uint32_t)insn->immediate << insn->shift;

	set_register(state, insn->dest, old.kind == VALUE_CONSTANT ? constant(number) : unknown);
}

void state_approach(struct state *state, const struct instruction *insn)
{
	if (!state->held_back)
		return;

	uint64_t written = insn->clobbers | UINT64_C(1) << insn->dest;

	for (unsigned int i = 0; insn->operation == OP_LOAD && i < insn->count; i++)
		written |= UINT64_C(1) << insn->registers[i];
	if (insn->control != CONTROL_NEXT || written & state->held_back)
		state->held_back = 0;
	state->frame_may_differ = true;
}

static __attribute__((noinline)) void operate(struct state *state, const struct instruction *insn,
					      struct effects *effects)
{
	struct value entry;

	switch (insn->operation) {
	case OP_ADD:
		effects->starts_frame = starts_frame(state, insn);
		add_immediate(state, insn);
		break;
	case OP_ADD_REGISTER:
		set_register(state, insn->dest, add_registers(state, insn));
		break;
	case OP_INSERT:
		insert(state, insn);
		break;
	case OP_MASK:
		set_register(state, insn->dest, index_up_to(insn->immediate));
		break;
	case OP_COMPARE: /* of use only if it turns out to guard a table */
		if (state->registers[insn->base].kind != VALUE_ORIGINAL &&
		    insn->base != state->arch->sp)
			set_register(state, insn->base, index_up_to(insn->immediate));
		break;
	case OP_TABLE_BRANCH:
		entry = shift_left(table_entry(state, insn), 1);
		set_register(state, REGISTER_PC, add_number(entry, insn->pc));
		break;
	case OP_SYSTEM_CALL:
		make_system_call(state);
		break;
	}
}

/* The commonest transfer: of one register, through a pointer of which nothing is known. */
static bool is_blind_transfer(const struct state *state, const struct instruction *insn)
{
	return state->registers[insn->base].kind == VALUE_UNKNOWN && insn->count == 1 &&
	       !insn->writeback && insn->index == REGISTER_ZERO && insn->base != state->arch->sp;
}

void state_execute(struct state *state, const struct instruction *insn, const struct code *code,
		   struct effects *effects)
{
	effects->literal_size = 0;
	effects->saves_register = effects->starts_frame = false;
	state->registers[REGISTER_PC] = constant(insn->pc);
	if (insn->operation == OP_LOAD || insn->operation == OP_STORE) {
		if (!is_blind_transfer(state, insn))
			transfer(state, insn, code, effects);
		else if (insn->operation == OP_LOAD)
			set_register(state, insn->registers[0], unknown);
	} else if (insn->operation != OP_NONE) {
		operate(state, insn, effects);
	}
	for (uint32_t list = insn->clobbers; list; list &= list - 1)
		set_register(state, __builtin_ctz(list), unknown);
}

void state_return_from_call(struct state *state)
{
	const struct arch *arch = state->arch;

	for (uint32_t scratch = arch->scratch_registers; scratch; scratch &= scratch - 1) {
		struct value *value = &state->registers[__builtin_ctz(scratch)];

		/* Whoever keeps the return address here knows that the callee spares it. */
		if (!value_is_original(*value, arch->lr) || state->slots[KEPT_LR] != NO_OFFSET)
			*value = unknown;
	}
	state->registers[arch->lr] = (struct value){ .kind = VALUE_RETURNED };
	state->lr_is_reloaded = state->sp_is_restored = false;
}

void state_merge(struct state *state, const struct state *other)
{
	for (unsigned int reg = 0; reg <= MAX(state->arch->sp, state->arch->lr); reg++) {
		if (!same_words(&state->registers[reg], &other->registers[reg],
				sizeof(struct value)))
			set_register(state, reg, unknown);
	}
	for (unsigned int kept = 0; kept < KEPT_COUNT; kept++) {
		if (state->slots[kept] != other->slots[kept])
			state->slots[kept] = NO_OFFSET;
	}
}
