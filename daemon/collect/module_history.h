/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples wait in rings while modules come and go, and the kernel reuses their addresses. */
#pragma once

#include "daemon/collect/kallsyms.h"

/*
 * The module that held `address` at some moment between two looks at the kernel. NULL if none did,
 * or if it could have been either of two.
 */
struct kernel_image *module_between(const struct kallsyms *before, const struct kallsyms *after,
				    uint64_t address);
