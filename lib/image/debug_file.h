/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what was stripped from an image. Both functions return NULL if there is none. */
#pragma once

#include "lib/image/elf_file.h"

/* Looks by build ID, then by .gnu_debuglink, and takes only a file that is proven to match. */
struct elf_file *debug_file_find(const struct elf_file *image, const struct debug_search *search);
/* Unpacks MiniDebugInfo: the local symbols, as an ELF file in .gnu_debugdata. */
struct elf_file *debug_file_embedded(const struct elf_file *image);
