/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An architecture, as one row of a table: every build handles all of them. Other code asks a row
 * what it needs to know, and never which row it is. Decoders go by enum instruction_set.
 */
#pragma once

#include "lib/base/util.h"

/*
 * Registers go by their DWARF numbers: r0-r15; x0-x30 and sp (31); on x86-64 rax, rdx, rcx, rbx,
 * rsi, rdi, rbp, rsp, r8-r15.
 */
#define ARCH_REGISTERS_MAX 32
#define FRAME_REGISTERS_MAX 4
#define NO_REGISTER 0xff
#define SIGINFO_SIZE 128

enum instruction_set {
	SET_DATA, /* none: a literal pool, a jump table, or code that we cannot read */
	SET_A32,
	SET_THUMB,
	SET_A64,
	SET_X86_64,
	SET_X86,
	SET_UNKNOWN,
	SET_COUNT = SET_UNKNOWN,
};

/* Where the CFI that compilers write is true, besides at calls. */
enum cfi_accuracy {
	CFI_TRUE_AT_CALLS_ONLY,
	CFI_TRUE_WITHIN_FRAMES, /* but not in the prologue or the epilogue */
	CFI_TRUE_EVERYWHERE,
};

/* Where the words of a frame record lie, counted from the address in the frame pointer. */
struct frame_record {
	bool thumb;
	uint8_t fp; /* 0 ends a list */
	int16_t saved_fp, return_address, end;
};

struct arch {
	const char *name;
	const char *uname_globs[4];
	uint16_t elf_machine;
	uint16_t compat_machine; /* of the 32-bit programs that its kernel also runs */
	uint8_t word_size;
	uint8_t instruction_set; /* enum instruction_set */
	uint8_t thumb_bit;	 /* 1 where bit 0 of a code address chooses SET_THUMB, else 0 */
	uint64_t signature_mask; /* the bits of a return address that may hold a signature */

	uint8_t register_count; /* 0 if we cannot unwind it */
	const char *const *register_names;
	uint8_t sp, lr; /* lr is NO_REGISTER where calls push the return address */
	/* The callee-saved registers that a caller's rule may be based on. */
	uint8_t frame_register_count;
	uint8_t frame_registers[FRAME_REGISTERS_MAX];	 /* the ABI's frame pointer comes first */
	uint32_t preserved_registers, scratch_registers; /* across a call; for lib/unwind/code */

	struct frame_record frame_records[5];
	bool frame_record_floats; /* it may lie anywhere in its frame */
	uint8_t cfi_accuracy;	  /* enum cfi_accuracy */
	bool has_exidx;
	bool binder_enters_with_lr_pushed; /* glibc's lazy binder, whose CFI does not say so */

	struct {
		uint32_t word32, word64, relative, irelative; /* types, or 0 */
		uint8_t branch_bias;	 /* what a branch's addend falls short by */
		bool has_packed_addends; /* within the instruction */
	} relocations;

	struct {
		uint8_t number_register;
		int16_t clone;
		int16_t in_sigreturn[2]; /* what that register holds until sigreturn ends */
	} system_calls;

	/* The general registers lie in a row, `offset` bytes above the trampoline's sp. */
	struct signal_frame {
		uint16_t offset;
		uint8_t pc_index;
		const uint8_t *order;	   /* NULL if they go by number */
		uint32_t no_siginfo_magic; /* the first word of a frame without one, or 0 */
		uint32_t thumb_flag;	   /* in the word after the pc */
	} signal_frame;

	struct {
		const char *uname;   /* where a 32-bit personality would hide it, else NULL */
		uint32_t call_reach; /* without a stub; 0 if modules never need one */
		uint16_t regs_sp, regs_pstate; /* offsets in struct pt_regs, or 0 */
		/* Up to the end of the status word; 0 where an entry may leave some unsaved. */
		uint16_t regs_size;
		bool has_helper_pages; /* [vectors] and [sigpage], in every process */
		bool runs_where_linked;
		bool entry_code_sets_lr; /* to a label that follows no call */
		bool chains_omit_lr;	 /* perf_event's, so that a leaf's caller is missing */
		bool warns_of_copy_past_stack;
		bool has_high_compat_stacks; /* they start near the end of a 32-bit space */
		bool may_have_pseudo_nmis;
	} kernel;

	bool is_arm;	     /* its cores have a MIDR, and the module runs on them */
	bool has_cpuid;	     /* which tells of the PMU, so that no device tree has to */
	bool has_unit_masks; /* in its events */
};

extern const struct arch arch_arm, arch_arm64, arch_x86_64;

/* For a machine that has no row, these give one whose elf_machine is EM_NONE. */
const struct arch *arch_for_machine(uint16_t elf_machine);
const struct arch *arch_for_uname(const char *machine);
/* That of this program. */
const struct arch *arch_native(void);

static inline bool arch_can_unwind(const struct arch *arch)
{
	return arch->register_count;
}

static inline enum instruction_set arch_instruction_set(const struct arch *arch, bool thumb)
{
	return thumb && arch->thumb_bit ? SET_THUMB : arch->instruction_set;
}

static inline uint64_t arch_without_thumb_bit(const struct arch *arch, uint64_t address)
{
	return address & ~(uint64_t)arch->thumb_bit;
}
