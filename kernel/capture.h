/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the state of the current task to a ring, as one sample. */
#ifndef OPSCOPE_CAPTURE_H
#define OPSCOPE_CAPTURE_H

#include "sampler.h"

struct capture {
	struct pt_regs *regs;
	u64 time;
	const struct opscope_weight *weights;
	unsigned int weight_count;
	bool at_tick;
	bool regs_are_partial; /* made up by the scheduler or a tracepoint, not saved by an
				  exception */
	bool may_not_unwind;   /* this CPU may hold the lock of the kernel's unwinder */
};

/* The current task's user registers, or NULL if they say nothing of its address space. */
struct pt_regs *capture_user_regs(void);
/* Between sampler_enter() and sampler_leave(). A sample that does not fit is counted as lost. */
void capture_sample(struct sampler *sampler, const struct capture *capture);

#endif
