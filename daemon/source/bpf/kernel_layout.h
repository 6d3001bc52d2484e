/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Learns the running kernel's layout by finding in it what this process knows of itself. */
#pragma once

#include "daemon/source/bpf/abi.h"
#include "lib/arch/arch.h"
#include "lib/base/error.h"

/*
 * `arch` is the kernel's. Also yields this process's mm_struct.
 * mm_lock and mm_start_stack are looked for only with `wants_lock`.
 */
struct error *kernel_layout_learn(const struct arch *arch, bool wants_lock,
				  struct kernel_layout *out, uint64_t *own_mm);
