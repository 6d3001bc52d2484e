/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Most instructions are new to a trace, and only change registers that are no part of the frame, or
 * branch on a condition. A run of those is traced in one loop, in a third of the usual time.
 */
#pragma once

#include "lib/unwind/code/flow.h"
#include "lib/unwind/code/path.h"

/* Why a run has ended, and what is left to do with its last instruction. */
enum run_end {
	RUN_GOES_ON,	    /* nothing: the path is at the next one */
	RUN_AT_INSTRUCTION, /* it has only been decoded */
	RUN_AT_CALL,	    /* it has been recorded too */
	RUN_AT_EFFECTS,	    /* it has been recorded, and has run */
	RUN_DONE,	    /* nothing: the path has ended */
	RUN_REFUTED,
};

enum run_end follow_thumb_run(struct flow *flow, struct path *path, struct instruction *insn,
			      struct effects *effects);
enum run_end follow_wide_run(struct flow *flow, struct path *path, struct instruction *insn,
			     struct effects *effects);

/* The path must be simple, within the halfword map, and in the flow's frame. */
static inline enum run_end follow_run(struct flow *flow, struct path *path,
				      struct instruction *insn, struct effects *effects)
{
	return flow->set == SET_THUMB ? follow_thumb_run(flow, path, insn, effects) :
					follow_wide_run(flow, path, insn, effects);
}
