/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Learns the running kernel's layout by finding in it what this process knows of itself. */
#pragma once

#include "daemon/source/bpf/abi.h"
#include "lib/arch/arch.h"
#include "lib/base/error.h"

#define KERNEL_STACK_MIN 8192
#define KERNEL_STACK_MAX (128 * 1024)
#define SMALLEST_PAGE 4096

/*
 * A kernel stack is aligned to its size, and the user's registers are in its last page. A shadow
 * call stack may lie just below. It cannot pass, since stacks there are aligned to twice their
 * size.
 */
static inline bool could_be_stack_base(uint64_t word, uint64_t regs)
{
	uint64_t size = (regs | (SMALLEST_PAGE - 1)) + 1 - word;

	return size >= KERNEL_STACK_MIN && size <= KERNEL_STACK_MAX && !(size & (size - 1)) &&
	       word % size == 0;
}

/*
 * `arch` is the kernel's. Also yields this process's mm_struct.
 * mm_lock is looked for only with `wants_lock`.
 */
struct error *kernel_layout_learn(const struct arch *arch, bool wants_lock,
				  struct kernel_layout *out, uint64_t *own_mm);
