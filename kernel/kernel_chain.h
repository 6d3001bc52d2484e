/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The callers of the kernel code that a sample interrupted. */
#ifndef OPSCOPE_KERNEL_CHAIN_H
#define OPSCOPE_KERNEL_CHAIN_H

#include <linux/ptrace.h>

#include "abi.h"

struct kernel_chain {
	unsigned int depth;
	bool cut;
	bool has_lr;				  /* see OPSCOPE_SAMPLE_CHAIN_HAS_LR */
	unsigned long entries[OPSCOPE_CHAIN_MAX]; /* the pc, then return addresses */
};

static inline void kernel_chain_set_pc(struct kernel_chain *chain, struct pt_regs *regs)
{
	chain->entries[0] = instruction_pointer(regs);
	chain->depth = 1;
	chain->cut = false;
}

/* `regs` were saved by an exception. */
void kernel_chain_walk(struct kernel_chain *chain, struct pt_regs *regs);
/* `regs` hold only the pc of one of our own callers, as for a context switch. */
void kernel_chain_walk_from_here(struct kernel_chain *chain, struct pt_regs *regs);

#endif
