// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/timeline.h"

#include <inttypes.h>

struct error *timeline_list_ranges(const struct profile *profile, const struct spec *spec,
				   time_range_list *ranges)
{
	const struct session_run clock = {
		.zero_wall_ns = profile->sessions.items[0].zero_wall_ns,
		.utc_offset_s = profile->sessions.items[0].utc_offset_s,
	};

	vec_for_each(text, &spec->values[SPEC_TIME])
		TRY_ALLOC(vec_push(ranges, time_range_resolve(*text, &clock)));
	return NULL;
}

bool timeline_selects(const time_range_list *ranges, uint64_t time_us)
{
	vec_for_each(range, ranges)
		if (time_us >= range->from_us && time_us < range->to_us)
			return true;
	return !ranges->count;
}

bool timeline_shows_note(const struct session_note *note)
{
	return note->kind == NOTE_MARK ||
	       (note->value && (note->kind == NOTE_LOST || note->kind == NOTE_THROTTLED ||
				note->kind == NOTE_UNSAMPLED));
}

const char *timeline_describe_note(const struct session_note *note, struct arena *strings)
{
	if (note->kind == NOTE_MARK)
		return arena_printf(strings, "mark: %s", note->text);
	if (note->kind == NOTE_LOST)
		return arena_printf(strings, "%" PRIu64 " samples lost", note->value);
	return arena_printf(strings, "%.1f ms %s", note->value / 1e6,
			    note->kind == NOTE_THROTTLED ? "throttled" : "unsampled");
}

struct time_range timeline_span(const struct profile *profile, const time_range_list *ranges)
{
	struct time_range span = { profile->first_us, profile->last_us + 1 };

	vec_for_each(kept, &profile->notes) {
		uint64_t time_us = kept->note.time_us;

		if (timeline_shows_note(&kept->note) && timeline_selects(ranges, time_us)) {
			span.from_us = MIN(span.from_us, time_us);
			span.to_us = MAX(span.to_us, time_us + 1);
		}
	}
	return span;
}

/* Gives each label that occurs more than once its thread's tid, or else a serial number. */
static struct error *tell_apart(const struct profile *profile, struct arena *strings,
				string_list *labels, bool by_tid)
{
	CLEANUP(intern_table_free) struct intern_table distinct = {};
	CLEANUP(vec_free) id_list uses = {}, serials = {}, ids = {};

	TRY_ALLOC(vec_resize(&uses, labels->count + 1) && vec_resize(&serials, uses.count) &&
		  vec_resize(&ids, labels->count));
	for (size_t i = 1; i < labels->count; i++) {
		ids.items[i] = intern_string(&distinct, labels->items[i]);
		TRY_ALLOC(ids.items[i]);
		uses.items[ids.items[i]]++;
	}
	for (size_t i = 1; i < labels->count; i++) {
		if (uses.items[ids.items[i]] == 1)
			continue;
		labels->items[i] =
			by_tid ? arena_printf(strings, "%s (%" PRIu32 ")", labels->items[i],
					      profile->threads.items[i].tid) :
				 arena_printf(strings, "%s #%" PRIu32, labels->items[i],
					      ++serials.items[ids.items[i]]);
		TRY_ALLOC(labels->items[i]);
	}
	return NULL;
}

struct error *timeline_label_threads(const struct profile *profile, struct arena *strings,
				     string_list *labels)
{
	vec_for_each(thread, &profile->threads)
		TRY_ALLOC(vec_push(labels,
				   thread->name && *thread->name ? thread->name : "[unknown]"));
	TRY(tell_apart(profile, strings, labels, true));
	return tell_apart(profile, strings, labels, false);
}

const char *timeline_describe_unit(const struct profile_event *event, struct arena *strings)
{
	if (event->unit == UNIT_NANOSECONDS)
		return arena_printf(strings, "%g ms of CPU time", event->count / 1e6);
	return arena_printf(strings, "%" PRIu64 " %s events, not a length of time", event->count,
			    event->name);
}
