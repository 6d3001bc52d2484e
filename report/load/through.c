// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/through.h"

#include "report/query/function_names.h"

#define DOUBT_PERCENT 1.0

/* A verdict has this bit, and one for each through: that the frame or path satisfies. */
#define JUDGED (1U << SPEC_THROUGH_MAX)

struct place {
	uint64_t path, build, start, address;
};

static struct place place_of(const struct session_image *image, uint64_t address)
{
	return (struct place){ hash_bytes(image->path, strlen(image->path)),
			       hash_bytes(image->id, image->id_size) + image->pid, image->start,
			       address };
}

/* The callers that a stack lacks may have been the function. `marks` is by function. */
static struct error *tell_doubts(const struct through *through, const struct profile *profile,
				 const uint8_t *marks, const struct notifier *notifier)
{
	CLEANUP(vec_free) VEC(uint8_t) held = {};
	uint32_t event = profile_first_event(profile);
	uint64_t weight = 0, waited_us = 0, unknown_us = 0;

	TRY_ALLOC(vec_resize(&held, profile->stacks.count));
	for (uint32_t id = 1; id < held.count; id++)
		held.items[id] = held.items[profile->stacks.items[id].parent] |
				 marks[profile_frame_of(profile, id)->function];
	vec_for_each(cell, &profile->cells)
		if (cell->event == event && held.items[cell->stack] != through->wanted &&
		    (cell->is_truncated || !cell->cost.raw))
			weight += cell->cost.weight;
	vec_for_each(wait, &profile->waits) {
		waited_us += wait->length_us;
		if (held.items[wait->stack] != through->wanted &&
		    (wait->is_truncated || !wait->stack))
			unknown_us += wait->length_us;
	}

	double percent = weight ? percent_of(weight, profile->events.items[event].total.weight) : 0;

	if (percent >= DOUBT_PERCENT)
		notify(notifier,
		       "warning: through: leaves out %.1f%% of %s whose stacks are truncated or unsampled, and may have held the function",
		       percent, profile->events.items[event].name);
	if (unknown_us)
		notify(notifier,
		       "warning: through: leaves out %.1f ms of waits (%.1f%%) whose stacks are truncated or were not captured, and may have held the function",
		       unknown_us / 1e3, percent_of(unknown_us, waited_us));
	return NULL;
}

struct error *through_find_places(struct through *through, const struct profile *profile,
				  const struct spec *spec, const struct notifier *notifier)
{
	CLEANUP(vec_free) VEC(uint8_t) marks = {};

	TRY_ALLOC(vec_resize(&marks, profile->functions.count));
	for (int i = 0; i < SPEC_THROUGH_MAX && spec->values[SPEC_THROUGH + i].count; i++) {
		through->wanted |= 1U << i;
		for (size_t id = 1; id < marks.count; id++)
			marks.items[id] |=
				function_name_is_listed(&spec->values[SPEC_THROUGH + i],
							profile->functions.items[id].name,
							profile->functions.items[id].symbol)
				<< i;
	}
	for (size_t id = 1; id < profile->frames.count; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		struct place place =
			place_of(&profile->images.items[frame->image].recorded, frame->address);

		if (!marks.items[frame->function])
			continue;

		uint32_t number = intern(&through->places, &place, sizeof(place));

		TRY_ALLOC(number && vec_resize(&through->marks, intern_count(&through->places)));
		through->marks.items[number - 1] |= marks.items[frame->function];
	}
	through->is_in_no_stack = profile->cells.count && !through->marks.count;
	return tell_doubts(through, profile, marks.items, notifier);
}

void through_free(struct through *through)
{
	intern_table_free(&through->places);
	vec_free(&through->marks);
	vec_free(&through->frames);
	vec_free(&through->paths);
	vec_free(&through->pending);
}

void through_start_segment(struct through *through)
{
	through->frames.count = through->paths.count = 0;
}

static uint8_t judge_frame(struct through *through, const struct segment_tables *tables,
			   uint32_t id)
{
	const struct session_frame *frame = &tables->frames.items[id];

	if (id && !through->frames.items[id]) {
		struct place place = place_of(&tables->images.items[frame->image], frame->address);
		uint32_t number = intern_find(&through->places, &place, sizeof(place));

		through->frames.items[id] =
			JUDGED | (number ? through->marks.items[number - 1] : 0);
	}
	return through->frames.items[id];
}

struct error *through_judge(struct through *through, const struct segment_tables *tables,
			    uint32_t callers, uint32_t frame, bool *is_kept)
{
	TRY_ALLOC(vec_resize(&through->frames, tables->frames.count) &&
		  vec_resize(&through->paths, tables->paths.count));
	for (; callers && !through->paths.items[callers];
	     callers = tables->paths.items[callers].parent)
		TRY_ALLOC(vec_push(&through->pending, callers));

	uint8_t verdict = JUDGED | through->paths.items[callers];

	while (through->pending.count) {
		uint32_t path = through->pending.items[--through->pending.count];

		verdict |= judge_frame(through, tables, tables->paths.items[path].frame);
		through->paths.items[path] = verdict;
	}
	*is_kept = (verdict | judge_frame(through, tables, frame)) == (JUDGED | through->wanted);
	return NULL;
}
