/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells ARM, Thumb and data apart in an image: by its mapping symbols ($a, $t, $d, $x) or its debug
 * file's, and where it has been stripped of them, by following the code.
 */
#pragma once

#include "lib/image/image.h"

struct code_kinds;

/* `image` must outlive the result. */
struct error *code_kinds_create(struct image *image, struct code_kinds **out);
void code_kinds_destroy(struct code_kinds *kinds); /* accepts NULL */
DEFINE_AUTO(struct code_kinds *, code_kinds_destroy)

/* Leaves `kind` alone, and returns false, if nothing says what is at `address`. */
bool code_kinds_at(struct code_kinds *kinds, uint64_t address, enum instruction_set *kind);
