/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The C functions that an image's DWARF defines. A function that was folded into another keeps its
 * entry there, and an alias never had one.
 */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/intern.h"
#include "lib/image/symbol_index.h"

/* Zeroed, it has not been read. */
struct definitions {
	struct intern_table names;
	bool is_read;
	bool is_whole; /* all the image's code is described, so a missing name means something */
};

void definitions_free(struct definitions *definitions);
/* Whether the names at `address` are known to be those of one function. It may read all units. */
bool definitions_show_aliases(struct definitions *definitions, Dwarf *dwarf,
			      const struct symbol_index *index, uint64_t address);
