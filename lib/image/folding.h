/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells a second name for one function from a second function that was given the same code, by a
 * linker's --icf or by the compiler. A symbol table does not say which it is.
 */
#pragma once

#include "lib/image/elf_symbols.h"

struct function_name {
	struct name name;
	uint8_t binding;
};

/* Whether it was linked by lld, gold or mold. GNU ld folds nothing. */
bool folding_linker_made(const struct elf_file *file);
/* As C++ and Rust do it. */
bool folding_is_mangled(struct name name);
/* Whether the two are variants that a compiler makes of one function. */
bool folding_is_same_function(struct name a, struct name b);
/* For two function symbols with the same extent. */
bool folding_joined(struct function_name a, struct function_name b, bool linker_folds);
