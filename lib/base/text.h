/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Strings. None of this depends on the locale. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "lib/base/arena.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* which some editors put before UTF-8 */

/* A new string, or NULL when memory runs out. */
char *text_printf(const char *format, ...) PRINTF(1, 2);

/* The same within a variadic function, whose last named parameter is `format`. */
#define FORMAT_ARGUMENTS(format) \
	({ \
		va_list arguments; \
		char *formatted; \
		va_start(arguments, format); \
		if (vasprintf(&formatted, format, arguments) < 0) \
			formatted = NULL; \
		va_end(arguments); \
		formatted; \
	})

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* The whole of `text` as a number, with no sign or space. Base 0 takes 0x and 0 prefixes. */
bool text_to_u64(const char *text, int base, uint64_t *value);

/* The length of the well-formed UTF-8 character at `text`, or 0 if there is none. */
size_t text_utf8_length(const char *text);
/*
 * The same, but 0 also for what could act on a terminal or reorder a line: control characters,
 * newlines among them, and direction overrides.
 */
size_t text_printable_length(const char *text);
/* Writes `text` with each byte that is not printable as \xNN. Returns the characters written. */
size_t text_print_safely(FILE *out, const char *text);
/* The same in memory, and for the bytes in `also` too: `text` itself, a copy, or NULL. */
const char *text_escape(struct arena *strings, const char *text, const char *also);
/* `word` as a shell would need it typed. A new string, or NULL when memory runs out. */
char *text_quote_for_shell(const char *word);
