/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making text fit a terminal. Each string that this returns is printable, and is in `strings`. */
#pragma once

#include "lib/base/words.h"

struct screen_size {
	size_t lines, columns;
	bool is_known; /* else it is the usual 24 by 80 */
};

/* Of the terminal, or else as LINES and COLUMNS say. It is never too narrow for a table. */
struct screen_size screen_size_of(FILE *out);
/* The most columns that `text` can take once it is printable. */
size_t screen_width(const char *text);

enum screen_cut {
	KEEP_START,
	KEEP_END
};

/* Puts "..." for what does not fit. NULL when memory runs out. */
const char *screen_fit(struct arena *strings, const char *text, size_t width, enum screen_cut cut);
/* Breaks `text`, which is NULL if memory ran out, at spaces, and cuts the last of `most` lines. */
struct error *screen_add_lines(string_list *lines, struct arena *strings, size_t width, size_t most,
			       const char *text);
