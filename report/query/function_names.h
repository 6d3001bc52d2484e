/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names by which people call a function, in -i, -e and through:, and on a narrow screen. */
#pragma once

#include "lib/base/words.h"

/*
 * A C++ name without its return type, parameters and qualifiers, and unless `keeps_arguments`
 * without those of its templates. Other names stay as they are. Free it; NULL if memory runs out.
 */
char *function_name_shorten(const char *name, bool keeps_arguments);

/*
 * Whether one of `words` is the function's name, its symbol or a shortened name, or a glob for one
 * of those. Folded code answers to the name of each of its functions.
 */
bool function_name_is_listed(const string_list *words, const char *name, const char *symbol);
