/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One path through the code, an instruction at a time. It takes care of conditional execution: a
 * run of conditional instructions works on a second state, so that `addeq sp, #8; popeq {pc}`
 * returns with the one and goes on with the other.
 */
#pragma once

#include "lib/unwind/code/state.h"

struct path {
	uint64_t address;
	enum instruction_set set;
	struct state state;
	/* The state if `condition` holds, unless that is CONDITION_ALWAYS. */
	struct state conditional;
	uint8_t condition;
};

void path_start(struct path *path, uint64_t address, enum instruction_set set,
		const struct state *state);
/* The rare parts of the three below. */
void path_prepare_rest(struct path *path, const struct code *code, struct instruction *insn);
bool path_states_disagree(const struct path *path);
struct state *path_step_rest(struct path *path, const struct code *code, struct instruction *insn,
			     struct effects *effects);

static inline bool path_runs_straight(const struct path *path, const struct instruction *insn)
{
	return likely(insn->control == CONTROL_NEXT && insn->condition == CONDITION_ALWAYS &&
		      path->condition == CONDITION_ALWAYS);
}

/* Decodes the next instruction, with its condition if it is in an IT block. */
static inline void path_fetch(struct path *path, const struct code *code, struct instruction *insn)
{
	code_decode(code, path->address, path->set, insn);
	if (!path_runs_straight(path, insn) || insn->operation == OP_IF_THEN ||
	    path->state.it_state || path->state.held_back)
		path_prepare_rest(path, code, insn);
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
	if (!path_runs_straight(path, insn))
		return path_step_rest(path, code, insn, effects);
	state_execute(&path->state, insn, code, effects);
	return &path->state;
}
