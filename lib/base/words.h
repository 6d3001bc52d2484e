/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Comma-separated lists and keywords, as options and specs give them. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Appends the non-empty items of `text`, copied into `strings`. `\,` is a comma within an item. */
struct error *string_list_split(string_list *list, struct arena *strings, const char *text);
/* The reverse: appends one word of `prefix` and the items, unless there are none. */
struct error *string_list_add_joined(string_list *list, struct arena *strings, const char *prefix,
				     const char *const *items, size_t count);
bool string_list_has(const string_list *list, const char *text);
/* Also finds text that was split at its own commas, such as f(int, int). */
bool string_list_has_joined(const string_list *list, const char *text);

/* A table of these ends with a NULL name. */
struct choice {
	const char *name;
	unsigned int value;
};

/* The error names `option` and lists the choices. */
struct error *choose(const struct choice *choices, const char *option, const char *name,
		     unsigned int *value);
/* ORs the value of each item of `list` into *flags. */
struct error *choose_flags(const struct choice *choices, const char *option, const char *list,
			   unsigned int *flags);
