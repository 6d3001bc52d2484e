// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/time_range.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"

#define SECOND_US INT64_C(1000000)
#define DAY_US (24 * 3600 * SECOND_US)
#define LARGEST_VALUE 1e12 /* keeps microseconds within 64 bits */

struct moment {
	enum {
		OPEN,
		ELAPSED,
		TIME_OF_DAY
	} kind;
	int64_t us;
};

/* Digits with an optional fraction: strtod() would also take signs, exponents and "inf". */
static bool read_decimal(const char **text, double *value)
{
	const char *start = *text;

	for (*value = 0; **text >= '0' && **text <= '9'; ++*text)
		*value = *value * 10 + (**text - '0');
	if (*text == start)
		return false;
	if (**text == '.') {
		double scale = 1;

		for (++*text; **text >= '0' && **text <= '9'; ++*text) {
			scale /= 10;
			*value += scale * (**text - '0');
		}
	}
	return *value <= LARGEST_VALUE;
}

static bool skip(const char **text, const char *prefix)
{
	if (!text_starts_with(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

static bool read_moment(const char **text, struct moment *moment)
{
	double value, minutes, seconds = 0;

	*moment = (struct moment){ OPEN, 0 };
	if (!**text || **text == '-')
		return true;
	if (!read_decimal(text, &value))
		return false;
	if (!skip(text, ":")) {
		bool is_seconds = !skip(text, "ms") && skip(text, "s");

		*moment = (struct moment){ ELAPSED, llround(value * (is_seconds ? 1e6 : 1e3)) };
		return true;
	}
	if (!read_decimal(text, &minutes) || (skip(text, ":") && !read_decimal(text, &seconds)) ||
	    value >= 24 || minutes >= 60 || seconds >= 60)
		return false;
	*moment = (struct moment){ TIME_OF_DAY,
				   llround(((value * 60 + minutes) * 60 + seconds) * 1e6) };
	return true;
}

static bool parse_range(const char *text, struct moment *from, struct moment *to)
{
	return read_moment(&text, from) && skip(&text, "-") && read_moment(&text, to) && !*text &&
	       (from->kind == to->kind || from->kind == OPEN || to->kind == OPEN);
}

struct error *time_range_check(const char *text)
{
	struct moment from = {}, to = {};

	if (!parse_range(text, &from, &to))
		return error_hint(error_new("invalid time range \"%s\"", text),
				  "write time:1500-2000 (milliseconds), time:1.5s-2s, time:90s- "
				  "or time:14:03:10-14:03:20");
	if (to.kind == ELAPSED && to.us <= from.us)
		return error_hint(error_new("time range \"%s\" is empty", text),
				  "put the earlier time first; a number without s is milliseconds");
	return NULL;
}

static int64_t within_day(int64_t us)
{
	return (us % DAY_US + DAY_US) % DAY_US;
}

struct time_range time_range_resolve(const char *text, const struct session_run *run)
{
	int64_t zero = run->zero_wall_ns / 1000 + run->utc_offset_s * SECOND_US;
	struct moment from = {}, to = {};

	parse_range(text, &from, &to);
	if (to.kind == TIME_OF_DAY)
		to.us = within_day(to.us - zero);
	if (from.kind == TIME_OF_DAY) {
		from.us = within_day(from.us - zero);
		/* A start shortly before time zero means the beginning, not the next day. */
		if (to.kind == OPEN ? from.us > DAY_US / 2 : from.us > to.us)
			from.us = 0;
	}
	return (struct time_range){ from.us, to.kind == OPEN ? UINT64_MAX : (uint64_t)to.us };
}
