// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/through.h"

#include "report/query/function_names.h"

#define DOUBT_PERCENT 1.0

enum verdict {
	UNJUDGED,
	MISSES,
	HOLDS
};

struct place {
	uint64_t path, build, start, address;
};

static struct place place_of(const struct session_image *image, uint64_t address)
{
	return (struct place){ hash_bytes(image->path, strlen(image->path)),
			       hash_bytes(image->id, image->id_size) + image->pid, image->start,
			       address };
}

/* The callers that a stack lacks may have been the function. */
static struct error *tell_doubt(const struct profile *profile, const uint8_t *is_listed,
				const struct notifier *notifier)
{
	CLEANUP(vec_free) VEC(bool) holds = {};
	uint32_t event = profile_first_event(profile);
	uint64_t unknown = 0;

	TRY_ALLOC(vec_resize(&holds, profile->stacks.count));
	for (uint32_t id = 1; id < holds.count; id++)
		holds.items[id] = holds.items[profile->stacks.items[id].parent] ||
				  is_listed[profile_frame_of(profile, id)->function];
	vec_for_each(cell, &profile->cells)
		if (cell->event == event && !holds.items[cell->stack] &&
		    (cell->is_truncated || !cell->cost.raw))
			unknown += cell->cost.weight;

	double percent =
		unknown ? percent_of(unknown, profile->events.items[event].total.weight) : 0;

	if (percent >= DOUBT_PERCENT)
		notify(notifier,
		       "warning: through: leaves out %.1f%% of %s whose stacks are truncated or unsampled, and may have held the function",
		       percent, profile->events.items[event].name);
	return NULL;
}

struct error *through_find_places(struct through *through, const struct profile *profile,
				  const string_list *globs, const struct notifier *notifier)
{
	CLEANUP(vec_free) VEC(uint8_t) is_listed = {};

	TRY_ALLOC(vec_resize(&is_listed, profile->functions.count));
	for (size_t id = 1; id < is_listed.count; id++)
		is_listed.items[id] =
			function_name_is_listed(globs, profile->functions.items[id].name,
						profile->functions.items[id].symbol);
	for (size_t id = 1; id < profile->frames.count; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		struct place place =
			place_of(&profile->images.items[frame->image].recorded, frame->address);

		if (is_listed.items[frame->function])
			TRY_ALLOC(intern(&through->places, &place, sizeof(place)));
	}
	return tell_doubt(profile, is_listed.items, notifier);
}

void through_free(struct through *through)
{
	intern_table_free(&through->places);
	vec_free(&through->frames);
	vec_free(&through->paths);
	vec_free(&through->pending);
}

void through_start_segment(struct through *through)
{
	through->frames.count = through->paths.count = 0;
}

static bool is_place(struct through *through, const struct segment_tables *tables, uint32_t id)
{
	const struct session_frame *frame = &tables->frames.items[id];

	if (id && through->frames.items[id] == UNJUDGED) {
		struct place place = place_of(&tables->images.items[frame->image], frame->address);

		through->frames.items[id] =
			intern_find(&through->places, &place, sizeof(place)) ? HOLDS : MISSES;
	}
	return through->frames.items[id] == HOLDS;
}

struct error *through_judge(struct through *through, const struct segment_tables *tables,
			    uint32_t callers, uint32_t frame, bool *is_kept)
{
	TRY_ALLOC(vec_resize(&through->frames, tables->frames.count) &&
		  vec_resize(&through->paths, tables->paths.count));
	for (; callers && through->paths.items[callers] == UNJUDGED;
	     callers = tables->paths.items[callers].parent)
		TRY_ALLOC(vec_push(&through->pending, callers));

	bool holds = through->paths.items[callers] == HOLDS;

	while (through->pending.count) {
		uint32_t path = through->pending.items[--through->pending.count];

		holds = holds || is_place(through, tables, tables->paths.items[path].frame);
		through->paths.items[path] = holds ? HOLDS : MISSES;
	}
	*is_kept = holds || is_place(through, tables, frame);
	return NULL;
}
