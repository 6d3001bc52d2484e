// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/query/time_range.h"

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

bool time_range_needs_clock(const char *text)
{
	struct moment from = {}, to = {};

	parse_range(text, &from, &to);
	return from.kind == TIME_OF_DAY || to.kind == TIME_OF_DAY;
}

/* When the clock first showed a time of day or, if it never did, came nearest to it. */
static int64_t find_moment(const clock_history *clock, int64_t time_of_day, bool is_end)
{
	int64_t nearest = 0, least = INT64_MAX;

	vec_for_each(stretch, clock) {
		int64_t ahead = within_day(time_of_day - stretch->local_us);
		int64_t after = ahead - (stretch->to_us - stretch->from_us),
			before = DAY_US - ahead;

		if (after < 0)
			return stretch->from_us + ahead;
		/* A start shortly before the recording means its beginning, but an end the next
		 * day. */
		if (before < least && (!is_end || stretch != clock->items)) {
			least = before;
			nearest = stretch->from_us;
		}
		if (after < least) {
			least = after;
			nearest = stretch->to_us + (stretch == vec_last(clock) ? after : 0);
		}
	}
	return nearest;
}

static struct error *add_times_shown(const clock_history *clock, int64_t time_of_day,
				     int64_t length, time_range_list *ranges)
{
	int64_t next_day = INT64_MAX, first_local = 0;

	vec_for_each(stretch, clock) {
		/* The range may have been under way when the stretch began. */
		int64_t from = stretch->from_us - within_day(stretch->local_us - time_of_day);

		if (from + length <= stretch->from_us)
			from += DAY_US;

		int64_t local = stretch->local_us + (from - stretch->from_us);

		if (from >= stretch->to_us || (from >= next_day && local != first_local))
			continue;
		if (next_day == INT64_MAX) {
			next_day = from + DAY_US / 2;
			first_local = local;
		}

		/* The last stretch may be growing. */
		int64_t end = stretch == vec_last(clock) ? INT64_MAX : stretch->to_us;

		TRY_ALLOC(vec_push(ranges, (struct time_range){ MAX(from, stretch->from_us),
								MIN(from + length, end) }));
	}
	return NULL;
}

struct error *time_range_resolve(const char *text, const clock_history *clock,
				 time_range_list *ranges)
{
	struct moment from = {}, to = {};
	size_t known = ranges->count;

	parse_range(text, &from, &to);
	if (from.kind == TIME_OF_DAY && to.kind == TIME_OF_DAY) {
		TRY(add_times_shown(clock, from.us, within_day(to.us - from.us), ranges));
		TRY_ALLOC(ranges->count > known || vec_push(ranges, (struct time_range){}));
		return NULL;
	}
	if (from.kind == TIME_OF_DAY)
		from.us = find_moment(clock, from.us, false);
	if (to.kind == TIME_OF_DAY)
		to.us = find_moment(clock, to.us, true);
	TRY_ALLOC(vec_push(
		ranges,
		(struct time_range){ from.us, to.kind == OPEN ? UINT64_MAX : (uint64_t)to.us }));
	return NULL;
}
