/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One path through the code, an instruction at a time. It takes care of conditional execution: a
 * run of conditional instructions works on a second state, so that `addeq sp, #8; popeq {pc}`
 * returns with the one and goes on with the other.
 */
#pragma once

#include "lib/unwind/code/state.h"

#define ERRATUM_PAGE 4096

struct path {
	uint32_t address;
	enum instruction_set set;
	struct state state;
	/* The state if `condition` holds, unless that is CONDITION_ALWAYS. */
	struct state conditional;
	uint8_t condition;
};

void path_start(struct path *path, uint32_t address, enum instruction_set set,
		const struct state *state);
/* The rare parts of the three below. */
void path_prepare_rest(struct path *path, const struct code *code, struct instruction *insn);
bool path_states_disagree(const struct path *path);
struct state *path_step_rest(struct path *path, const struct code *code, struct instruction *insn,
			     struct effects *effects);

/* Whether no condition and no held-back save bears on the next instruction. */
static inline bool path_is_simple(const struct path *path)
{
	return likely(path->condition == CONDITION_ALWAYS && !path->state.it_state &&
		      !path->state.held_back);
}

/* ARMv4 has no blx: it calls with `mov lr, pc` and then a jump. */
static inline bool links(const struct state *state, const struct instruction *insn)
{
	const struct value *lr = &state->registers[state->lr];

	return unlikely(lr->kind == VALUE_CONSTANT) &&
	       (lr->number & ~1) == insn->address + insn->length;
}

/* A jump to a linker's veneer, which lies far away and would seem to make the function huge. */
static inline bool may_be_erratum_fix(const struct instruction *insn, enum instruction_set set)
{
	uint32_t offset = insn->address % ERRATUM_PAGE;

	return insn->control == CONTROL_JUMP && insn->condition == CONDITION_ALWAYS &&
	       (set == SET_A64 ? offset <= 8 : insn->length == 4 && offset == ERRATUM_PAGE - 2);
}

/* The commonest conditional instruction needs no second state. */
static inline bool is_plain_branch(const struct state *state, const struct instruction *insn)
{
	return insn->control == CONTROL_JUMP && insn->operation == OP_NONE && !insn->clobbers &&
	       !state->is_cloning && !links(state, insn);
}

/* Gives the next instruction, which has been decoded, its condition if it is in an IT block. */
static inline void path_prepare(struct path *path, const struct code *code,
				struct instruction *insn)
{
	if (!path_is_simple(path) || insn->operation == OP_IF_THEN ||
	    may_be_erratum_fix(insn, path->set))
		path_prepare_rest(path, code, insn);
}

static inline void path_fetch(struct path *path, const struct code *code, struct instruction *insn)
{
	code_decode(code, path->address, path->set, insn);
	path_prepare(path, code, insn);
}

/* Whether the frame at the fetched instruction depends on the flags. */
static inline bool path_is_ambiguous(const struct path *path)
{
	return path->condition != CONDITION_ALWAYS && path_states_disagree(path);
}

/*
 * Runs the fetched instruction and steps over it. If that transfers control, the result is the
 * state in which it does, valid until the next fetch. A jump that turns out to be a call is
 * changed to one. The state after a call is the caller's business.
 */
static inline struct state *path_step(struct path *path, const struct code *code,
				      struct instruction *insn, struct effects *effects)
{
	path->address += insn->length;
	if (!is_straight(insn) || path->condition != CONDITION_ALWAYS)
		return path_step_rest(path, code, insn, effects);
	state_execute(&path->state, insn, code, effects);
	return &path->state;
}
