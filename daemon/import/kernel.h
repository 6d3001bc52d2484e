/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel and modules of a recording, with names from wherever they are to be had. */
#pragma once

#include "daemon/collect/kernel_code.h"
#include "daemon/import/files.h"

struct kernel_region {
	struct recorded_image recorded;
	struct import_kernel *kernel;
	uint64_t start, size;
	uint64_t base;		    /* what its frames count from */
	const symbol_list *symbols; /* simpleperf's, or NULL */
	uint64_t symbols_shift;	    /* their addresses less those of the recording */
};

struct import_kernel {
	uint16_t elf_machine;
	VEC(struct kernel_region) regions; /* by start */
	/* At most one of these two. */
	struct kallsyms *kallsyms;
	struct image *vmlinux;
	uint64_t shift; /* its addresses less those of the recording: each boot moves the kernel */
	bool has_names, was_hit;
};

/* `kernel` starts zeroed and must not move. Free it also after a failure. */
struct error *import_kernel_init(struct import_kernel *kernel, struct import_files *files);
void import_kernel_free(struct import_kernel *kernel);

struct kernel_place import_kernel_find(struct import_kernel *kernel, uint64_t address);
