/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an unwinder needs to know of an image: where its code, tables and functions lie. */
#pragma once

#include "lib/image/image.h"

struct image_range {
	uint64_t start, size;
	const uint8_t *bytes;
};

/*
 * The executable sections, ascending; without section headers, the executable segments, which may
 * hold data too. Returns their number.
 */
size_t image_code_ranges(const struct image *image, const struct image_range **ranges);
/* A loaded section, by name. */
bool image_section(const struct image *image, const char *name, struct image_range *range);
/* The first segment of a type, such as PT_ARM_EXIDX. */
bool image_segment(const struct image *image, uint32_t type, struct image_range *range);
/* The value of a tag of the dynamic section, such as DT_INIT. */
bool image_dynamic_value(const struct image *image, int64_t tag, uint64_t *value);
/* Whether the image runs at its link-time addresses, so its pointers need no relocations. */
bool image_is_fixed(const struct image *image);

/* The function symbols of every source, PLT stubs included: ascending, one for each start. */
size_t image_symbol_count(struct image *image);
/* Leaves the name NULL, which costs nothing. A symbol without a size reaches to the next one. */
struct image_symbol image_symbol_bounds(struct image *image, size_t index);
/* The number of symbols that start at or before `address`. */
size_t image_symbols_up_to(struct image *image, uint64_t address);
