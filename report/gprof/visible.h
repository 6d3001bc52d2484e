/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions of a file that gprof has a name for. It passes over PLT stubs and most local
 * symbols with a dot, such as f.part.0, and adds their samples to the function before them.
 */
#pragma once

#include "lib/base/intern.h"
#include "lib/base/map.h"
#include "lib/image/image.h"

struct visible_functions {
	struct u64_map starts;
	struct intern_table names;
	struct u64_map start_by_name; /* 0 for a name that several have */
};

/* Finds none in a file without a symbol table. */
struct error *visible_functions_read(struct visible_functions *visible, struct image *file);
void visible_functions_free(struct visible_functions *visible);

static inline bool visible_function_starts_at(const struct visible_functions *visible,
					      uint64_t address)
{
	return u64_map_get(&visible->starts, address);
}

/* The start of f, for a part or copy of it such as f.cold; or 0. */
uint64_t visible_origin_of(const struct visible_functions *visible, const char *symbol);
