/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one instruction tells a trial: where control goes from it, and what is data. */
#pragma once

#include "lib/unwind/code/flow.h"

enum progress {
	PROGRESS_ON,
	PROGRESS_DONE, /* with this path */
	PROGRESS_REFUTED,
};

/* These return false if the trial is refuted. `state` is that after the instruction. */
bool follow_jump(struct flow *flow, const struct instruction *insn, const struct state *state);
bool follow_indirect_jump(struct flow *flow, const struct instruction *insn,
			  const struct state *state);
bool mark_data(struct flow *flow, uint32_t start, uint32_t end);

enum progress follow_call(struct flow *flow, const struct instruction *insn, struct state *state);

/* Hand-written code may do what no compiler would, so oddities refute only what is in doubt. */
static inline bool tolerates_oddity(const struct flow *flow)
{
	return flow->kind == TRIAL_CERTAIN;
}

static inline void note_join(struct flow *flow, uint32_t address)
{
	if (address != flow->halfwords.start && address < flow->halfwords.committed_extent)
		flow->has_joined = true;
}

/* Most paths end at an instruction that was traced in their own frame. That takes no decoding. */
static inline bool joins_at_once(struct flow *flow, uint32_t address, const struct state *state)
{
	struct cell cell = halfword_map_get(&flow->halfwords, address);

	if (cell.kind != CELL_INSTRUCTION || cell.frame != state->frame || !cell.frame ||
	    state->held_back || address & 1)
		return false;
	note_join(flow, address);
	flow->budget--;
	return true;
}

static inline bool uses_preserved(const struct flow *flow, const struct instruction *insn)
{
	return (insn->clobbers | register_bit(insn->dest) | register_bit(insn->base)) &
	       flow->code->arch->preserved_registers;
}

static inline void note_registers(struct flow *flow, const struct instruction *insn)
{
	if (!flow->uses_frame)
		flow->uses_frame = uses_preserved(flow, insn);
	if (unlikely(insn->base == A64_FP) && insn->operation != OP_COMPARE)
		flow->findings.reads_x29 = true;
}
