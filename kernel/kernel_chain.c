// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/sched/task_stack.h>

#include "compat.h"
#include "kernel_chain.h"
#include "unwind_tables.h"

static void give_up(struct kernel_chain *chain, struct pt_regs *regs)
{
	kernel_chain_set_pc(chain, regs);
	chain->cut = true;
}

/* The chain holds a walk from within the handler. This takes off the frames below `regs`. */
static void drop_own_frames(struct kernel_chain *chain, struct pt_regs *regs)
{
	unsigned int ours = 0;

	while (ours < chain->depth && chain->entries[ours] != (instruction_pointer(regs) & ~1UL))
		ours++;
	if (ours == chain->depth) {
		give_up(chain, regs);
		return;
	}
	chain->depth -= ours;
	memmove(chain->entries, chain->entries + ours, chain->depth * sizeof(chain->entries[0]));
}

#ifndef CONFIG_ARM_UNWIND
void kernel_chain_walk_from_here(struct kernel_chain *chain, struct pt_regs *regs)
{
	chain->depth = opscope_trace_save(chain->entries, OPSCOPE_CHAIN_MAX);
	chain->cut = chain->depth == OPSCOPE_CHAIN_MAX;
	drop_own_frames(chain, regs);
}
#endif

#ifdef CONFIG_ARM64

#define KERNEL_HALF BIT(55)

/*
 * Frame records leave out the caller of a function that has none, such as memcpy(), or has none
 * yet. The link register names it then; else it holds what only the symbols can tell from a caller.
 */
void kernel_chain_walk(struct kernel_chain *chain, struct pt_regs *regs)
{
	unsigned long *entries = chain->entries;
	unsigned long lr = regs->regs[30] | ~0UL << vabits_actual; /* less its signature */

	/* No walk from given registers is exported, but this one crosses the exception. */
	kernel_chain_walk_from_here(chain, regs);
	if (chain->cut || !(regs->regs[30] & KERNEL_HALF) || (chain->depth > 1 && entries[1] == lr))
		return;
	memmove(entries + 2, entries + 1, (chain->depth - 1) * sizeof(entries[0]));
	entries[1] = lr;
	chain->depth++;
	chain->has_lr = true;
}

#else

/* The entry code keeps at most this much between the task's saved registers and its first call. */
#define ENTRY_FRAME_MAX 16

struct chain_builder {
	struct opscope_frame_visitor visitor;
	struct kernel_chain *chain;
	struct stackframe frame;
	unsigned long first_sp;
	bool was_stopped; /* by us, although there may be more */
};

/* The task's, or the one that was interrupted, which may be the CPU's own for interrupts. */
static bool is_on_known_stack(const struct chain_builder *builder, unsigned long address)
{
	return address - (unsigned long)task_stack_page(current) <= THREAD_SIZE ||
	       address - round_down(builder->first_sp, THREAD_SIZE) <= THREAD_SIZE;
}

static bool add_frame(struct opscope_frame_visitor *visitor, unsigned long pc)
{
	struct chain_builder *builder = container_of(visitor, struct chain_builder, visitor);
	struct kernel_chain *chain = builder->chain;

	/* Where the tables say that stacks change, the unwinder reads wherever sp or fp points. */
	if (pc < MODULES_VADDR || !is_on_known_stack(builder, builder->frame.sp))
		return false;
	if (!is_on_known_stack(builder, builder->frame.fp))
		builder->frame.fp = builder->frame.sp;
	chain->entries[chain->depth++] = pc & ~1UL;
	builder->was_stopped = chain->depth == OPSCOPE_CHAIN_MAX || !may_unwind_from(pc);
	return !builder->was_stopped;
}

#ifdef CONFIG_ARM_UNWIND
/* A task may have been preempted anywhere, so this walk needs the same care as an interrupt's. */
noinline void kernel_chain_walk_from_here(struct kernel_chain *chain, struct pt_regs *regs)
{
	struct chain_builder builder = {
		.visitor.visit = add_frame,
		.chain = chain,
		.frame = { .fp = (unsigned long)__builtin_frame_address(0),
			   .sp = current_stack_pointer,
			   .lr = (unsigned long)__builtin_return_address(0) },
		.first_sp = current_stack_pointer,
	};

	asm volatile("mov %0, pc" : "=r"(builder.frame.pc));
	chain->depth = 0;
	opscope_walk_frames(&builder.frame, &builder.visitor);
	chain->cut = builder.was_stopped;
	drop_own_frames(chain, regs);
}
#endif

static bool is_stack_base(unsigned long sp)
{
	struct pt_regs *saved = task_pt_regs(current);
	/* An idle task has no saved registers, and starts where they would end. */
	unsigned long base = (unsigned long)(is_idle_task(current) ? saved + 1 : saved);

	return sp <= base && sp >= (unsigned long)saved - ENTRY_FRAME_MAX;
}

/* Adds the frames from `pc` on. Returns whether they lead to the base of the task's stack. */
static bool walk_to_base(struct kernel_chain *chain, struct pt_regs *regs, unsigned long pc)
{
	struct chain_builder builder = {
		.visitor.visit = add_frame,
		.chain = chain,
		.frame = { .fp = frame_pointer(regs),
			   .sp = regs->ARM_sp,
			   .lr = regs->ARM_lr,
			   .pc = pc },
		.first_sp = regs->ARM_sp,
	};

	opscope_walk_frames(&builder.frame, &builder.visitor);
	return is_stack_base(builder.frame.sp);
}

/*
 * The kernel's tables hold only between a prologue and an epilogue. Elsewhere they lead astray, so
 * a chain is believed only if it arrives where it should.
 */
void kernel_chain_walk(struct kernel_chain *chain, struct pt_regs *regs)
{
	chain->depth = 0;
	chain->cut = false;
	if (walk_to_base(chain, regs, regs->ARM_pc) && chain->depth)
		return;
	if (chain->depth == OPSCOPE_CHAIN_MAX) {
		chain->cut = true;
		return;
	}
	/* The function may have no frame yet, or none any more. */
	kernel_chain_set_pc(chain, regs);
	if (!walk_to_base(chain, regs, regs->ARM_lr))
		give_up(chain, regs);
}

#endif
