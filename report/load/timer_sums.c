// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/call_sums.h"

static struct error *find_timer(struct sums *sums, const char *name, uint32_t group, size_t *index)
{
	struct calls *calls = sums->calls;
	struct {
		uint32_t group;
		char name[PROBE_NAME_MAX + 1];
	} key = { .group = group };

	memcpy(key.name, name, strnlen(name, PROBE_NAME_MAX));

	uint32_t id = intern(&sums->timers, &key, sizeof(key.group) + strlen(key.name));

	TRY_ALLOC(id);
	*index = id - 1;
	if (id <= calls->timers.count)
		return NULL;

	struct call_timer timer = { group, .name = arena_strdup(&calls->strings, key.name) };

	TRY_ALLOC(timer.name && vec_push(&calls->timers, timer) && vec_resize(&sums->lengths, id));
	return NULL;
}

static void add_slow_interval(const struct sums *sums, const struct probe_data *data,
			      struct call_timer *timer, const struct probe_interval *recorded)
{
	struct call_interval interval = {
		.length = ticks_to_time(data, recorded->ticks),
		.monotonic_ns = recorded->monotonic_ns - ticks_to_time(data, recorded->lead),
		.is_in_session = sums->run,
	};
	size_t rank = timer->slowest_count;

	if (sums->run)
		interval.session_ns = interval.monotonic_ns - sums->run->zero_monotonic_ns;
	for (; rank && interval.length > timer->slowest[rank - 1].length; rank--)
		if (rank < PROBE_SLOWEST)
			timer->slowest[rank] = timer->slowest[rank - 1];
	if (rank < PROBE_SLOWEST)
		timer->slowest[rank] = interval;
	timer->slowest_count = MIN(timer->slowest_count + 1, PROBE_SLOWEST);
}

struct error *sums_add_timer(struct sums *sums, const struct probe_data *data,
			     const struct probe_timer *record, uint32_t group)
{
	size_t index = 0;

	TRY(find_timer(sums, record->name, group, &index));

	struct call_timer *timer = &sums->calls->timers.items[index];
	uint64_t min = ticks_to_time(data, record->min);

	timer->stray_stops += record->stray_stops;
	timer->is_shared |= record->is_shared;
	if (!record->count)
		return NULL;
	timer->min = timer->count ? MIN(timer->min, min) : min;
	timer->max = MAX(timer->max, ticks_to_time(data, record->slowest[0].ticks));
	timer->count += record->count;
	timer->total += ticks_to_time(data, record->total);
	sums->interval_count += record->count;
	sums->timer_costs += (double)data->header.timer_cost * record->count *
			     probe_data_tick(data) / (1 << PROBE_COST_SHIFT);
	if (data->header.clock == PROBE_CLOCK_NONE)
		return NULL;
	for (size_t i = 0; i < MIN(record->count, PROBE_SLOWEST); i++)
		add_slow_interval(sums, data, timer, &record->slowest[i]);
	for (unsigned int i = 0; i < PROBE_BUCKETS; i++) {
		uint64_t middle = (probe_bucket_start(i) + probe_bucket_start(i + 1) - 1) / 2;
		struct weighted_length item = { ticks_to_time(data, middle), record->buckets[i] };

		if (item.count)
			TRY_ALLOC(vec_push(&sums->lengths.items[index], item));
	}
	return NULL;
}

static int compare_lengths(const void *a, const void *b)
{
	return COMPARE(((const struct weighted_length *)a)->length,
		       ((const struct weighted_length *)b)->length);
}

/* By nearest rank. The slowest few are known exactly; the others by their bucket's middle. */
static uint64_t percentile(const struct call_timer *timer, const length_list *lengths,
			   unsigned int per_mille)
{
	uint64_t above = timer->count / 1000 * (1000 - per_mille) +
			 timer->count % 1000 * (1000 - per_mille) / 1000;
	uint64_t seen = 0;

	if (above < timer->slowest_count)
		return timer->slowest[above].length;
	vec_for_each(item, lengths)
		if ((seen += item->count) >= timer->count - above)
			return MIN(MAX(item->length, timer->min),
				   timer->slowest[PROBE_SLOWEST - 1].length);
	return timer->max;
}

static int compare_timers(const void *first, const void *second)
{
	const struct call_timer *a = first, *b = second;

	return COMPARE(a->group, b->group)	   ?:
		       COMPARE(b->total, a->total) ?:
		       COMPARE(b->count, a->count) ?:
						     strcmp(a->name, b->name);
}

void sums_finish_timers(struct sums *sums)
{
	const struct request *request = sums->request;

	vec_for_each(timer, &sums->calls->timers) {
		length_list *lengths = &sums->lengths.items[timer - sums->calls->timers.items];

		vec_sort(lengths, compare_lengths);
		timer->mean = (timer->total + timer->count / 2) / MAX(timer->count, 1);
		timer->p50 = percentile(timer, lengths, 500);
		timer->p90 = percentile(timer, lengths, 900);
		timer->p99 = percentile(timer, lengths, 990);
		timer->p999 = percentile(timer, lengths, 999);
		if (timer->doubts & DOUBT_LENGTH)
			timer->slowest_count = 0;
		timer->is_hidden =
			request_hides(request, request_lists(request, timer->name, timer->name));
	}
	vec_sort(&sums->calls->timers, compare_timers);
}
