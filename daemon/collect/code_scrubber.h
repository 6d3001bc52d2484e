/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes out of a kernel function's code whatever could tell where the kernel or a module lies:
 * every distance to something outside the function, and every constant that may be an address.
 */
#pragma once

#include "lib/arch/arch.h"
#include "lib/base/vec.h"
#include "lib/session/saved_code.h"

struct scrubbed_place {
	uint8_t flags;	 /* enum code_mark_flag */
	uint64_t branch; /* the run-time address that it went to, or 0 */
};

/*
 * `code` ran at `address`. `places` is zeroed, and has an entry for each of its bytes. Returns how
 * many of them may be kept: none for an instruction set that we cannot read.
 */
size_t code_scrub(enum instruction_set set, uint64_t address, uint8_t *code, size_t size,
		  struct scrubbed_place *places);
/* Where the stub at `address` leads, through which a module calls a far function. Or 0. */
uint64_t code_stub_target(enum instruction_set set, uint64_t address,
			  bool (*read)(uint64_t address, void *to, size_t size));
