// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/path.h"

void path_start(struct path *path, uint32_t address, enum instruction_set set,
		const struct state *state)
{
	path->address = address;
	path->set = set;
	state_copy(&path->state, state);
	path->condition = CONDITION_ALWAYS;
}

bool path_states_disagree(const struct path *path)
{
	uint8_t sp = path->state.sp;
	int32_t one = state_stack_offset(&path->state, sp),
		other = state_stack_offset(&path->conditional, sp);

	/* After a conditional alloca() there is a frame pointer, which holds either way. */
	return one != other &&
	       ((one != NO_OFFSET && other != NO_OFFSET) || !state_has_frame_pointer(&path->state));
}

static void apply_it_block(struct state *state, struct instruction *insn)
{
	uint8_t it = state->it_state;

	if (it) {
		insn->condition = MIN(it >> 4, CONDITION_ALWAYS);
		state->it_state = it & 7 ? (it & 0xe0) | (it << 1 & 0x1f) : 0;
	}
	if (insn->operation == OP_IF_THEN)
		state->it_state = insn->immediate;
}

/* Cortex-A53 erratum 843419: a load or store at the start of a page runs from a veneer. */
static void undo_a53_fix(const struct code *code, struct instruction *insn)
{
	struct instruction moved, back;

	code_decode(code, insn->target, SET_A64, &moved);
	code_decode(code, insn->target + 4, SET_A64, &back);
	if ((moved.operation == OP_LOAD || moved.operation == OP_STORE) &&
	    back.control == CONTROL_JUMP && back.condition == CONDITION_ALWAYS &&
	    back.target == insn->address + 4) {
		moved.address = insn->address;
		*insn = moved;
	}
}

/* Cortex-A8 erratum 657417: a branch that straddles two pages goes by way of a veneer. */
static void undo_a8_fix(const struct code *code, struct instruction *insn)
{
	struct instruction test, branch;

	code_decode(code, insn->target, SET_THUMB, &test);
	if (test.control != CONTROL_JUMP)
		return;
	code_decode(code, test.is_short ? test.target : insn->target, SET_THUMB, &branch);
	if (branch.control == CONTROL_JUMP && branch.length == 4 && branch.target < insn->address &&
	    insn->address - branch.target < ERRATUM_PAGE) {
		insn->target = branch.target;
		insn->condition = test.condition;
	}
}

void path_prepare_rest(struct path *path, const struct code *code, struct instruction *insn)
{
	if (may_be_erratum_fix(insn, path->set))
		(path->set == SET_A64 ? undo_a53_fix : undo_a8_fix)(code, insn);
	apply_it_block(&path->state, insn);
	state_approach(&path->state, insn);
	if (path->condition == CONDITION_ALWAYS || path->condition == insn->condition)
		return;
	if (insn->condition == (path->condition ^ 1)) {
		struct state other;

		state_copy(&other, &path->state);
		state_copy(&path->state, &path->conditional);
		state_copy(&path->conditional, &other);
		path->state.it_state = other.it_state;
		path->condition = insn->condition;
	} else if (!path_is_ambiguous(path) || insn->condition != CONDITION_ALWAYS ||
		   insn->control != CONTROL_NEXT) {
		state_merge(&path->state, &path->conditional);
		path->condition = CONDITION_ALWAYS;
	}
}

/* The branch after clone() parts the new thread, whose result is 0, from its creator. */
static void part_threads(struct path *path, const struct instruction *insn)
{
	path->conditional.is_outermost |= insn->condition == CONDITION_EQ;
	path->state.is_outermost |= insn->condition == CONDITION_NE;
	path->state.frame = path->conditional.frame = 0;
	path->conditional.is_cloning = path->state.is_cloning = false;
}

struct state *path_step_rest(struct path *path, const struct code *code, struct instruction *insn,
			     struct effects *effects)
{
	struct state *state = &path->state;

	if (insn->condition != CONDITION_ALWAYS &&
	    !(path->condition == CONDITION_ALWAYS && !state->it_state &&
	      is_plain_branch(state, insn))) {
		if (path->condition == CONDITION_ALWAYS)
			state_copy(&path->conditional, &path->state);
		path->condition = insn->condition;
		state = &path->conditional;
		state->it_state = 0;
	} else if (path->condition != CONDITION_ALWAYS) {
		state_execute(&path->conditional, insn, code, effects);
	}
	state_execute(state, insn, code, effects);
	if (insn->control != CONTROL_JUMP && insn->control != CONTROL_INDIRECT)
		return state;
	if (links(state, insn)) {
		insn->control = CONTROL_CALL;
	} else if (insn->condition != CONDITION_ALWAYS) {
		path->condition = CONDITION_ALWAYS;
		if (state->is_cloning)
			part_threads(path, insn);
	}
	return state;
}
