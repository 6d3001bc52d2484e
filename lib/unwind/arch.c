// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/arch.h"

#include <elf.h>

static const char *const arm_names[] = { "r0", "r1", "r2",  "r3",  "r4",  "r5", "r6", "r7",
					 "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc" };

static const char *const arm64_names[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",
};

static const char *const x86_64_names[] = {
	"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "sp",
	"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"
};

const struct arch arch_arm = {
	.name = "arm",
	.elf_machine = EM_ARM,
	.word_size = 4,
	.sp = 13,
	.lr = 14,
	.frame_register_count = 4,
	.frame_registers = { 11, 7, 4, 6 },
	.register_count = ARRAY_SIZE(arm_names),
	.register_names = arm_names,
};

const struct arch arch_arm64 = {
	.name = "arm64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.sp = 31,
	.lr = 30,
	.frame_register_count = 2,
	.frame_registers = { 29, 19 },
	.register_count = ARRAY_SIZE(arm64_names),
	.register_names = arm64_names,
};

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.sp = 7,
	.lr = NO_REGISTER,
	.frame_register_count = 2,
	.frame_registers = { 6, 3 }, /* the lazy binder of glibc keeps its frame in rbx */
	.register_count = ARRAY_SIZE(x86_64_names),
	.register_names = x86_64_names,
};

const struct arch *arch_for_machine(uint16_t elf_machine)
{
	static const struct arch *const all[] = { &arch_arm, &arch_arm64, &arch_x86_64 };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i]->elf_machine == elf_machine)
			return all[i];
	return NULL;
}
