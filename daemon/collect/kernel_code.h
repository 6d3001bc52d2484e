/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns kernel addresses into frames, while modules come and go. */
#pragma once

#include "daemon/collect/code_saver.h"
#include "daemon/collect/kallsyms.h"
#include "daemon/options.h"

/* What a kernel function says of the frames and the user registers under it. */
enum kernel_role {
	ROLE_ENDS_CONTEXT = 1,	/* exit, or the switch of address space in exec */
	ROLE_LOADS_PROGRAM = 2, /* exec: after that switch, they are still the old program's */
	ROLE_INTERRUPTS = 4,	/* the next frame is an exact pc, and no return address */
};

struct kernel_frame {
	uint32_t id;
	uint32_t roles; /* enum kernel_role */
};

struct kernel_place {
	struct recorded_image *image; /* NULL if it is unknown */
	uint64_t base;		      /* what its frames count from */
	const char *function;	      /* or NULL */
	bool is_lasting;	      /* no other code will come to lie there */
};

struct kernel_code {
	struct origin *origin;
	struct session_image about;
	struct recorded_image unknown;
	struct image *vmlinux; /* the source of names where there is no kallsyms */
	struct recorded_image from_vmlinux;
	uint64_t vmlinux_start, vmlinux_size;

	/* Samples wait in rings, so one may be older than `current`. */
	struct kallsyms *current, *previous;
	uint64_t loaded_at, checked_at, signature;
	bool is_stale;

	struct u64_map frames; /* by run-time address, for the kernel's own code */
	uint32_t frames_segment;
	struct code_saver saver;
};

/* Call kernel_code_free() also after a failure. */
struct error *kernel_code_init(struct kernel_code *kernel, const struct recording_options *options,
			       struct origin *origin);
void kernel_code_free(struct kernel_code *kernel);

/* The live origin's calls, by /proc/kallsyms. */
struct error *kernel_code_open_running(struct kernel_code *kernel,
				       const struct recording_options *options);
struct kernel_place kernel_code_find_running(struct kernel_code *kernel, uint64_t time,
					     uint64_t address);

bool kernel_code_has_names(const struct kernel_code *kernel);
/* False also where it is not known. */
bool kernel_code_is_one_function(const struct kernel_code *kernel, uint64_t a, uint64_t b);
/* Whether `link` could be where the function at `pc` returns to, in another function. */
bool kernel_code_returns_elsewhere(const struct kernel_code *kernel, uint64_t pc, uint64_t link);
/* `address` is within the instruction: for a caller, the return address less one. */
struct kernel_frame kernel_code_frame(struct kernel_code *kernel, struct output *output,
				      uint64_t time, uint64_t address, uint8_t flags);
/* A sample fell on `address`. Call it after kernel_code_frame(), which learns of new modules. */
static inline void kernel_code_count(struct kernel_code *kernel, struct output *output,
				     uint64_t address)
{
	if (kernel->current)
		code_saver_count(&kernel->saver, kernel->current, kernel->signature, output,
				 address);
}

/* No sample from before `time` is still to come. */
void kernel_code_forget_before(struct kernel_code *kernel, uint64_t time);
