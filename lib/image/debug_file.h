/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what was stripped from an image. All functions return NULL if there is none. */
#pragma once

#include "lib/image/elf_file.h"
#include "lib/locate/search.h"

/*
 * Looks by build ID, by .gnu_debuglink and for an unstripped copy, and takes only a file that is
 * proven to match, and that the image's owner could read. One with DWARF goes before one with
 * symbols alone.
 */
struct elf_file *debug_file_find(const struct elf_file *image, const struct located_binary *place,
				 const struct locator *locator);
/* The file that `debug_file` shares with others after dwz, by its .gnu_debugaltlink. */
struct elf_file *debug_file_find_shared(const struct elf_file *debug_file,
					const struct locator *locator);
/* Adds whoever chose the paths that `file` names. */
void debug_file_add_authors(const struct elf_file *file, const struct locator *locator,
			    struct authors *authors);
/* Unpacks MiniDebugInfo: the local symbols, as an ELF file in .gnu_debugdata. */
struct elf_file *debug_file_embedded(const struct elf_file *image);
