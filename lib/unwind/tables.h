/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwind tables of an image: .eh_frame, .debug_frame and ARM's EXIDX. */
#pragma once

#include "lib/image/image.h"

/*
 * Calls `visit` for each function that the image's own tables tell of. `size` is 0 where only the
 * start is known: an EXIDX entry may stand for several functions. Starts have no Thumb bit.
 */
void tables_for_each_function(struct image *image,
			      void (*visit)(uint64_t start, uint64_t size, void *data), void *data);
