/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The address ranges that CFI describes, which libdw does not tell. Each is a function. */
#pragma once

#include "lib/image/elf_file.h"

struct fde_range {
	uint64_t start, size;
};

/* A zeroed index is empty. */
struct fde_index {
	/* The linker's sorted table in .eh_frame_hdr, used in place... */
	uint64_t header_address;
	const uint8_t *table;
	uint32_t table_count;
	/* ...or else our own. */
	VEC(struct fde_range) ranges;
};

void fde_index_eh_frame(struct fde_index *index, const struct elf_file *image);
/* Also empties, in `bytes`, the entries of functions that the linker discarded. */
void fde_index_debug_frame(struct fde_index *index, const struct elf_file *image, uint8_t *bytes,
			   size_t size);
void fde_index_free(struct fde_index *index);

bool fde_index_find(const struct fde_index *index, const struct elf_file *image, uint64_t address,
		    struct fde_range *range);
