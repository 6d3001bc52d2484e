// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/shortfall_history.h"

/* The newer half is never merged, and must reach back to the last check of the whole target. */
#define SLICES_MAX 512
#define PARTS_MAX 16384
#define PART_NS_MIN NSEC_PER_MSEC

void shortfall_history_free(struct shortfall_history *history)
{
	vec_free(&history->slices);
}

static void merge_shortest_old_pair(struct shortfall_history *history)
{
	struct history_slice *slices = history->slices.items, *first = slices;

	for (struct history_slice *slice = slices; slice < slices + SLICES_MAX / 2; slice++)
		if (slice[1].end - slice->start < first[1].end - first->start)
			first = slice;
	first->end = first[1].end;
	first->lacking += first[1].lacking;
	first->ran_ns += first[1].ran_ns;
	first->exits += first[1].exits;
	first->unwatched_ns += first[1].unwatched_ns;
	history->slices.count--;
	memmove(first + 1, first + 2, (vec_last(&history->slices) - first) * sizeof(*first));
}

bool shortfall_history_add(struct shortfall_history *history, struct history_slice slice)
{
	if (history->slices.count == SLICES_MAX)
		merge_shortest_old_pair(history);
	slice.lacking -= (int64_t)history->written_since;
	history->written_since = 0;
	return vec_push(&history->slices, slice);
}

/* The part of a slice that lies within a shortfall's times. */
struct stretch {
	uint64_t start, end;
	double amount;
};

static double amount_in(const struct history_slice *slice, enum dating dating)
{
	switch (dating) {
	case DATE_BY_LACK:
		return MAX(slice->lacking, 0);
	case DATE_BY_RUNNING:
		return slice->ran_ns;
	case DATE_BY_EXITS:
		return slice->exits;
	case DATE_BY_UNWATCHED:
		break;
	}
	return slice->unwatched_ns;
}

/* The slice after the last has not been read yet, and is taken to go on as the last one did. */
static struct stretch stretch_at(const struct shortfall_history *history, size_t index,
				 const struct shortfall *shortfall, bool evenly)
{
	bool is_open = index == history->slices.count;
	const struct history_slice *slice = &history->slices.items[index - is_open];
	struct stretch stretch = { MAX(shortfall->from, is_open ? slice->end : slice->start),
				   is_open ? shortfall->to : MIN(shortfall->to, slice->end), 0 };

	if (stretch.start < stretch.end)
		stretch.amount = stretch.end - stretch.start;
	if (!evenly)
		stretch.amount *=
			amount_in(slice, shortfall->dating) / MAX(slice->end - slice->start, 1);
	return stretch;
}

static double amount_from(const struct shortfall_history *history, size_t first,
			  const struct shortfall *shortfall, bool evenly)
{
	double amount = 0;

	for (size_t i = first; i <= history->slices.count; i++)
		amount += stretch_at(history, i, shortfall, evenly).amount;
	return amount;
}

static void book(struct shortfall_history *history, size_t index, uint64_t weight)
{
	if (index == history->slices.count)
		history->written_since += weight;
	else
		history->slices.items[index].lacking -= (int64_t)weight;
}

struct error *
shortfall_history_spread(struct shortfall_history *history, const struct shortfall *shortfall,
			 struct error *(*write)(void *context, uint64_t time, uint64_t weight),
			 void *context)
{
	size_t count = history->slices.count;
	size_t first = vec_upper_bound(&history->slices, end, shortfall->from);
	uint64_t left = shortfall->weight;

	if (!count || !left || !amount_from(history, first, shortfall, true)) {
		book(history, count, left);
		return write(context, shortfall->to, left);
	}

	bool evenly = !amount_from(history, first, shortfall, false);
	uint64_t span = shortfall->to - MAX(shortfall->from, history->slices.items->start);
	uint64_t most = MIN(MIN(left / MAX(shortfall->period, 1), span / PART_NS_MIN), PARTS_MAX);
	uint64_t parts = MAX(most, 1);
	/* Equal parts, each in the middle of an equal share of the amounts. */
	double step = amount_from(history, first, shortfall, evenly) / parts, next = step / 2;
	/* Booking the parts of the last slice would change what the open one is taken to hold. */
	struct stretch open = stretch_at(history, count, shortfall, evenly);

	for (size_t i = first; i <= count; i++) {
		struct stretch in = i == count ? open : stretch_at(history, i, shortfall, evenly);

		for (; parts && next < in.amount; next += step, parts--) {
			uint64_t weight = left / parts;
			uint64_t offset = next / in.amount * (in.end - in.start);

			TRY(write(context, in.start + offset, weight));
			book(history, i, weight);
			left -= weight;
		}
		next -= in.amount;
	}
	return NULL;
}
