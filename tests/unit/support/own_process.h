/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This very process, as the unwinder sees one. For the main thread only. */
#pragma once

#include "lib/unwind/walk.h"

struct own_stack {
	struct user_context context;
	struct stack_range range;
	uint8_t bytes[65536];
};

/* The objects that are loaded now. NULL if one cannot be read. */
struct address_space *own_address_space(void);
const struct arch *own_arch(void); /* once that was called */
/* Safe in a signal handler. `registers` are by DWARF number. */
void own_stack_copy(struct own_stack *stack, uintptr_t pc, const uintptr_t *registers);
