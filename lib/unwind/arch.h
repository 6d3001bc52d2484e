/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An architecture, as a table: every build can unwind all of them. */
#pragma once

#include "lib/base/util.h"

/*
 * Registers go by their DWARF numbers: r0-r15; x0-x30 and sp (31); on x86-64 rax, rdx, rcx, rbx,
 * rsi, rdi, rbp, rsp, r8-r15.
 */
#define ARCH_REGISTERS_MAX 32
#define FRAME_REGISTERS_MAX 4
#define NO_REGISTER 0xff

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;
	uint8_t sp, lr; /* lr is NO_REGISTER where calls push the return address */
	/* The callee-saved registers that a caller's rule may be based on. */
	uint8_t frame_register_count;
	uint8_t frame_registers[FRAME_REGISTERS_MAX]; /* the ABI's frame pointer comes first */
	uint8_t register_count;
	const char *const *register_names;
};

extern const struct arch arch_arm, arch_arm64, arch_x86_64;

/* Takes the signature off a return address. Linux gives no process more bits unless it asks. */
static inline uint64_t arch_address_mask(const struct arch *arch)
{
	return arch == &arch_arm64 ? (UINT64_C(1) << 48) - 1 : UINT64_MAX;
}

/* NULL for a machine that we cannot unwind. */
const struct arch *arch_for_machine(uint16_t elf_machine);
