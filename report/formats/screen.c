// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/screen.h"

#include <sys/ioctl.h>

#include "lib/base/text.h"

#define COLUMNS_MIN 40
#define DOTS "..."
#define INDENT "  "

static size_t size_from(const char *variable)
{
	uint64_t size;

	return text_to_u64(getenv(variable) ?: "", 10, &size) ? MIN(size, UINT16_MAX) : 0;
}

struct screen_size screen_size_of(FILE *out)
{
	struct winsize window = {};

	/* A serial console has no size. */
	ioctl(fileno(out), TIOCGWINSZ, &window);

	size_t lines = window.ws_row ?: size_from("LINES");
	size_t columns = window.ws_col ?: size_from("COLUMNS");

	return (struct screen_size){ lines ?: 24, MAX(columns ?: 80, COLUMNS_MIN),
				     columns || lines };
}

/* Every wide character has three bytes or more. */
static size_t width_of(size_t length)
{
	return !length ? strlen("\\xff") : length < 3 ? 1 : 2;
}

size_t screen_width(const char *text)
{
	size_t width = 0;

	for (size_t length; *text; text += MAX(length, 1))
		width += width_of(length = text_printable_length(text));
	return width;
}

/* The bytes of printable `text` that fill at most `width`. */
static size_t bytes_within(const char *text, size_t width)
{
	size_t size = 0;

	for (size_t length; text[size] && width_of(length = text_utf8_length(text + size)) <= width;
	     size += length)
		width -= width_of(length);
	return size;
}

const char *screen_fit(struct arena *strings, const char *text, size_t width, enum screen_cut cut)
{
	size_t whole = screen_width(text), room = MAX(width, strlen(DOTS)) - strlen(DOTS);

	text = text_escape(strings, text, "");
	if (!text || whole <= width)
		return text ? arena_strdup(strings, text) : NULL;
	if (cut == KEEP_START)
		return arena_printf(strings, "%.*s" DOTS, (int)bytes_within(text, room), text);
	text += bytes_within(text, whole - room);
	return arena_printf(strings, DOTS "%s",
			    screen_width(text) > room ? text + text_utf8_length(text) : text);
}

struct error *screen_add_lines(string_list *lines, struct arena *strings, size_t width, size_t most,
			       const char *text)
{
	TRY_ALLOC(text && (text = text_escape(strings, text, "")));
	for (; most > 1 && screen_width(text) > width; most--) {
		size_t size = bytes_within(text, width);
		const char *space = memrchr(text + strlen(INDENT), ' ', size + 1 - strlen(INDENT));
		const char *line = arena_copy(strings, text, space ? (size_t)(space - text) : size);

		TRY_ALLOC(line && vec_push(lines, line));
		TRY_ALLOC(
			text = arena_printf(strings, INDENT "%s", space ? space + 1 : text + size));
	}
	TRY_ALLOC((text = screen_fit(strings, text, width, KEEP_START)) && vec_push(lines, text));
	return NULL;
}
