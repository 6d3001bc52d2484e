/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of an image, for the readers of its tables. */
#pragma once

#include "lib/image/elf_file.h"
#include "lib/image/go_table.h"
#include "lib/image/image.h"
#include "lib/image/symbol_index.h"
#include "lib/locate/search.h"

/* All of these live as long as the image. */
const struct elf_file *image_file(const struct image *image);
/* The separate debug file, verified to match, or NULL. */
const struct elf_file *image_debug_file(struct image *image);
const struct locator *image_locator(const struct image *image);
const struct located_binary *image_place(const struct image *image);
/* Who chose the paths that it names: its owner, and those of the debug files read so far. */
struct authors *image_authors(struct image *image);
const struct symbol_index *image_symbols(struct image *image);
/* NULL unless it is a Go program. */
const struct go_table *image_go_table(struct image *image);
