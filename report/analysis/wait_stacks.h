/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the stack of a wait says: whether the thread had nothing to do, and which frames matter. */
#pragma once

#include "report/model/profile.h"

/* Zeroed, it has judged no function yet. */
struct wait_stacks {
	VEC(uint8_t) roles; /* by function */
};

struct error *wait_stacks_judge(struct wait_stacks *stacks, const struct profile *profile);
void wait_stacks_free(struct wait_stacks *stacks);

/* It slept, or waited for work or for a child to end. Such waits are long, and seldom the trouble.
 */
bool wait_is_sleep(const struct wait_stacks *stacks, const struct profile *profile,
		   const struct profile_wait *wait);
/* The kernel's way into a system call or an interrupt, and the scheduler: every wait has them. */
bool wait_stacks_is_plumbing(const struct wait_stacks *stacks, uint32_t function);
