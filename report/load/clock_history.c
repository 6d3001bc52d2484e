// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/clock_history.h"

#include "lib/session/segment_reader.h"

#define SECOND_US INT64_C(1000000)
#define TIME_US_MAX (UINT64_C(1) << 60) /* keeps the sums of a made-up session in range */

static struct error *begin_stretch(clock_history *history, uint64_t time_us, int64_t wall_us,
				   int32_t utc_offset_s)
{
	int64_t from_us = MIN(time_us, TIME_US_MAX);

	TRY_ALLOC(vec_push(history, (struct clock_stretch){ from_us, from_us,
							    wall_us + utc_offset_s * SECOND_US }));
	return NULL;
}

static void extend(clock_history *history, uint64_t time_us)
{
	struct clock_stretch *last = vec_last(history);

	last->to_us = MAX(last->to_us, (int64_t)MIN(time_us, TIME_US_MAX) + 1);
}

static struct error *add_note(clock_history *history, const struct session_note *note)
{
	struct clock_stretch *last = vec_last(history);

	if (note->kind == NOTE_CLOCK) {
		last->to_us = MIN(note->time_us, TIME_US_MAX);
		/* Each segment repeats the note that is in force. */
		if (last->to_us <= last->from_us)
			history->count--;
		TRY(begin_stretch(history, note->time_us, (int64_t)note->value / 1000,
				  strtol(note->text, NULL, 10)));
	}
	extend(history, note->time_us);
	return NULL;
}

static struct error *add_segment(clock_history *history, struct segment_reader *reader,
				 uint64_t *first_sample_us)
{
	for (;;) {
		const struct segment_block *block;

		TRY(segment_reader_next(reader, &block));
		if (!block)
			return NULL;
		vec_for_each(note, &block->notes)
			TRY(add_note(history, note));
		vec_for_each(sample, &block->samples) {
			*first_sample_us = MIN(*first_sample_us, sample->time_us);
			extend(history, sample->time_us);
		}
	}
}

static void forget_before(clock_history *history, int64_t time_us)
{
	vec_for_each(stretch, history) {
		int64_t gone_us = MAX(time_us - stretch->from_us, 0);

		stretch->from_us += gone_us;
		stretch->local_us += gone_us;
	}
	vec_keep(stretch, history, stretch->from_us < stretch->to_us);
}

struct error *clock_history_read(clock_history *history, const segment_list *segments, size_t first)
{
	uint64_t run_id = 0, first_sample_us = TIME_US_MAX;

	for (size_t i = first; i < segments->count; i++) {
		AUTO(segment_reader_close) struct segment_reader *reader = NULL;

		error_free(segment_reader_open(segments->items[i].path, &reader));
		if (!reader)
			continue;

		const struct session_run *run = segment_reader_run(reader);

		if (run->is_undated)
			return error_hint(
				error_new(
					"the time of day is unknown: the imported file does not say when it was recorded"),
				"give time: in milliseconds from the start; perf records the date with -k monotonic");
		/* This stands for a run without notes of its clock. */
		if (!history->count || run->id != run_id)
			TRY(begin_stretch(history, run->start_us,
					  run->zero_wall_ns / 1000 +
						  (int64_t)MIN(run->start_us, TIME_US_MAX),
					  run->utc_offset_s));
		run_id = run->id;
		TRY(add_segment(history, reader, &first_sample_us));
	}
	/* A day that --max-size has deleted must not be taken for the one that is meant. */
	if (segments->items[first].number > 1 && first_sample_us < TIME_US_MAX)
		forget_before(history, first_sample_us);
	return NULL;
}
