/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pointers that the dynamic loader fills in, and the PLT stubs that jump through them. */
#pragma once

#include "lib/image/image.h"

struct image_relocation {
	uint64_t slot;
	uint64_t target;  /* with its Thumb bit; 0 if it lies in another image */
	const char *name; /* of the symbol, or NULL. Points into the file: copy what you keep */
	bool is_indirect; /* `target` is a resolver, which picks the function at run time */
};

/* Calls `visit` for each pointer (REL, RELA, RELR and the PLT's), until it returns false. */
void image_for_each_relocation(const struct image *image,
			       bool (*visit)(const struct image_relocation *, void *), void *data);

struct plt_stub {
	uint64_t slot;
	uint32_t size;
};

/*
 * Recognises the stubs of GNU ld, gold, lld and mold at `address`, also behind ARM's `bx pc`. A
 * symbol NAME@plt covers each, so image_symbol_at() tells which import a call goes to.
 */
bool image_plt_stub_at(const struct image *image, uint64_t address, struct plt_stub *stub);
