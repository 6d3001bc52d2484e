// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/activity.h"

#include <inttypes.h>
#include <math.h>

#define ROWS_MAX 10000000
#define DEFAULT_BUCKETS 2500

struct activity_point {
	uint64_t place; /* pair_key() of its row, and of its index in the activity's threads */
	uint64_t weight;
};

void activity_needs(const struct layout *layout, struct profile_needs *needs)
{
	needs->detail |= DETAIL_THREADS | DETAIL_TIME;
	needs->merges_functions = true;
	needs->bucket_us = layout->interval_us ?: 1000;
	needs->max_buckets = layout->interval_us ? 0 : DEFAULT_BUCKETS;
}

/* The first of 1, 2, 5, 10... ms that holds whole buckets and is long enough. */
static uint64_t round_interval(uint64_t bucket_us, struct time_range span, uint32_t max_rows)
{
	static const unsigned int steps[] = { 1, 2, 5 };

	for (uint64_t decade = 1000; decade < UINT64_MAX / 10; decade *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			uint64_t interval = decade * steps[i];

			if (!(interval % bucket_us) &&
			    (span.to_us - 1) / interval - span.from_us / interval < max_rows)
				return interval;
		}
	}
	return bucket_us;
}

static int compare_threads(const void *left, const void *right)
{
	const struct activity_thread *a = left, *b = right;

	return COMPARE(a->is_idle, b->is_idle)	     ?:
		       COMPARE(b->weight, a->weight) ?:
						       COMPARE(a->id, b->id);
}

static int compare_remainders(const void *left, const void *right)
{
	const struct activity_thread *a = left, *b = right;

	return COMPARE(b->row_weight, a->row_weight) ?: COMPARE(a->id, b->id);
}

/* Whole samples first; then those that are left go to the largest remainders. */
static void share_samples(struct activity *activity)
{
	const struct profile_event *event = &activity->profile->events.items[activity->event];
	uint64_t left = profile_samples(activity->profile, activity->event, event->total.weight);

	vec_for_each(thread, &activity->threads) {
		thread->samples = thread->weight / event->count;
		thread->row_weight = thread->weight % event->count;
		left -= thread->samples;
	}
	vec_sort(&activity->threads, compare_remainders);
	for (size_t i = 0; i < MIN(left, activity->threads.count); i++)
		activity->threads.items[i].samples++;
	vec_for_each(thread, &activity->threads)
		thread->row_weight = 0;
	vec_sort(&activity->threads, compare_threads);
}

static struct error *list_threads(struct activity *activity)
{
	const struct profile *profile = activity->profile;
	CLEANUP(u64_map_free) struct u64_map weights = {};
	CLEANUP(vec_free) string_list labels = {};

	TRY(timeline_label_threads(profile, &activity->strings, &labels));
	vec_for_each(cell, &profile->cells)
		if (cell->event == activity->event && cell->cost.weight)
			TRY_ALLOC(u64_map_add(&weights, cell->thread, cell->cost.weight));
	u64_map_for_each(entry, &weights) {
		struct activity_thread thread = {
			.id = entry->key,
			.label = labels.items[entry->key],
			.is_idle = profile->threads.items[entry->key].kind == PROCESS_IDLE,
			.weight = entry->value,
		};

		TRY_ALLOC(vec_push(&activity->threads, thread));
	}
	share_samples(activity);
	return NULL;
}

static uint32_t row_of(const struct activity_point *point)
{
	return point->place >> 32;
}

static struct activity_thread *thread_of(const struct activity *activity,
					 const struct activity_point *point)
{
	return &activity->threads.items[(uint32_t)point->place];
}

static void find_busiest_row(struct activity *activity)
{
	uint64_t weight = 0;

	vec_for_each(point, &activity->points) {
		if (point > activity->points.items && row_of(point) != row_of(point - 1))
			weight = 0;
		weight += thread_of(activity, point)->is_idle ? 0 : point->weight;
		activity->busiest_weight = MAX(activity->busiest_weight, weight);
	}
}

static struct error *list_points(struct activity *activity)
{
	const struct profile *profile = activity->profile;
	CLEANUP(vec_free) id_list positions = {};

	TRY_ALLOC(vec_resize(&positions, profile->threads.count) &&
		  vec_reserve(&activity->row_threads, activity->threads.count));
	for (size_t i = 0; i < activity->threads.count; i++)
		positions.items[activity->threads.items[i].id] = i;
	vec_for_each(cell, &profile->cells) {
		uint32_t row = (cell->bucket * profile->bucket_us - activity->span.from_us) /
			       activity->interval_us;
		struct activity_point point = { pair_key(row, positions.items[cell->thread]),
						cell->cost.weight };

		if (cell->event == activity->event && point.weight)
			TRY_ALLOC(vec_push(&activity->points, point));
	}
	TRY_ALLOC(vec_sort_by(&activity->points, place));
	find_busiest_row(activity);
	return NULL;
}

static int compare_notes(const void *left, const void *right)
{
	const struct session_note *a = left, *b = right;

	return COMPARE(a->time_us, b->time_us) ?: strcmp(a->text, b->text);
}

struct error *activity_build(struct activity *activity, const struct report *report,
			     uint32_t max_rows)
{
	const struct profile *profile = report->profile;
	const time_range_list *ranges = timeline_ranges(profile);
	struct time_range span = timeline_span(profile, ranges);
	uint64_t interval =
		report->layout->interval_us ?: round_interval(profile->bucket_us, span, max_rows);

	if (interval % profile->bucket_us || (span.to_us - span.from_us) / interval > ROWS_MAX)
		return error_hint(error_new("intervals of %g ms would make more than %d rows",
					    interval / 1e3, ROWS_MAX),
				  "choose longer ones, or a part of the session with time:");
	activity->profile = profile;
	activity->event = profile_first_event(profile);
	activity->interval_us = interval;
	activity->span.from_us = span.from_us / interval * interval;
	activity->span.to_us = ((span.to_us - 1) / interval + 1) * interval;
	vec_for_each(kept, &profile->notes)
		if (timeline_shows_note(&kept->note) &&
		    time_ranges_hold(ranges, kept->note.time_us))
			TRY_ALLOC(vec_push(&activity->notes, kept->note));
	vec_sort(&activity->notes, compare_notes);
	TRY(list_threads(activity));
	return list_points(activity);
}

void activity_free(struct activity *activity)
{
	vec_free(&activity->threads);
	vec_free(&activity->notes);
	vec_free(&activity->points);
	vec_free(&activity->row_threads);
	arena_free(&activity->strings);
}

uint64_t activity_selected_us(const struct activity *activity, struct time_range range)
{
	uint64_t selected = 0;

	/* Ranges may overlap, so this steps from each of their edges to the next. */
	for (uint64_t at = range.from_us, next; at < range.to_us; at = next) {
		next = range.to_us;
		vec_for_each(other, timeline_ranges(activity->profile))
			if (other->to_us > at)
				next = MIN(next,
					   other->from_us > at ? other->from_us : other->to_us);
		selected +=
			time_ranges_hold(timeline_ranges(activity->profile), at) ? next - at : 0;
	}
	return selected;
}

static void add_row_to_thread(const struct activity *a, struct activity_thread *thread)
{
	if (!thread->weight_so_far)
		thread->active.from_us = a->row_us;
	thread->active.to_us = a->row_us + a->interval_us;
	thread->weight_so_far += thread->row_weight;

	uint64_t samples = llround((double)thread->weight_so_far / (double)thread->weight *
				   (double)thread->samples);

	thread->row_samples = samples - thread->samples_so_far;
	thread->samples_so_far = samples;
}

/* A long session has many rows and many threads, so a row touches only its own. */
bool activity_next_row(struct activity *a)
{
	a->row_us = a->span.from_us + a->next_row * a->interval_us;
	if (a->row_us >= a->span.to_us)
		return false;
	vec_for_each(thread, &a->row_threads)
		(*thread)->row_weight = (*thread)->row_samples = 0;
	a->row_threads.count = 0;
	for (; a->next_point < a->points.count; a->next_point++) {
		const struct activity_point *point = &a->points.items[a->next_point];
		struct activity_thread *thread = thread_of(a, point);

		if (row_of(point) > a->next_row)
			break;
		if (!thread->row_weight)
			a->row_threads.items[a->row_threads.count++] = thread;
		thread->row_weight += point->weight;
	}
	vec_for_each(thread, &a->row_threads)
		add_row_to_thread(a, *thread);
	a->next_row++;
	a->first_note = a->next_note;
	a->next_note = vec_upper_bound(&a->notes, time_us, a->row_us + a->interval_us - 1);
	return true;
}
