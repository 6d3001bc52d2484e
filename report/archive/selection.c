// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/archive/selection.h"

#include "lib/base/text.h"
#include "lib/session/segment_copy.h"
#include "report/load/load.h"
#include "report/load/runs.h"

struct selection {
	struct sample_tap tap;
	struct copier *copier;
	const struct profile *profile;
	const string_list *places;
	id_list images; /* of the profile: those on its stacks */

	/* Of the current segment. */
	const char *path, *place;
	const struct segment_tables *tables;
	struct segment_copy *copy;
};

static void selection_free(struct selection *selection)
{
	segment_copy_destroy(selection->copy);
	vec_free(&selection->images);
}

static struct error *start_segment(struct sample_tap *tap, size_t session,
				   const struct segment_file *file,
				   const struct segment_reader *reader, const struct run_map *map)
{
	struct selection *selection = container_of(tap, struct selection, tap);
	const struct profile *profile = selection->profile;
	struct session_run run = *segment_reader_run(reader);

	if (session >= selection->places->count)
		return error_new("the sessions changed while they were archived");
	/* It may name the other programs, and their arguments. */
	run.command = "";
	/* Under a frequency, one reported sample is the mean of all, which the copy cannot tell. */
	for (uint32_t i = 0; i < run.event_count; i++)
		if (!run.events[i].count && map->events[i] < profile->events.count &&
		    profile->events.items[map->events[i]].recorded.raw)
			run.events[i].count = profile->events.items[map->events[i]].count;
	selection->path = file->path;
	selection->place = selection->places->items[session];
	selection->tables = segment_reader_tables(reader);
	segment_copy_destroy(TAKE(selection->copy));
	return segment_copy_create(reader, &run, &selection->copy);
}

static void take_sample(struct sample_tap *tap, const struct session_sample *sample)
{
	segment_copy_sample(container_of(tap, struct selection, tap)->copy, sample);
}

static void take_change(struct sample_tap *tap, const struct session_switch *change)
{
	segment_copy_switch(container_of(tap, struct selection, tap)->copy, change);
}

static const struct session_image *image_of(const struct selection *selection, uint32_t id)
{
	return &selection->profile->images.items[id].recorded;
}

/* A warning that holds a path is about a binary, or about a setting of the kernel. */
static bool is_about_others(const struct selection *selection, const struct session_note *note)
{
	const char *path = strchr(note->text, '/');

	if (note->kind != NOTE_WARNING || !path || text_starts_with(path, "/proc/"))
		return false;
	vec_for_each(id, &selection->images)
		if (image_of(selection, *id)->path[0] == '/' &&
		    text_starts_with(path, image_of(selection, *id)->path))
			return false;
	return true;
}

static struct error *end_block(struct sample_tap *tap, const struct segment_block *block)
{
	struct selection *selection = container_of(tap, struct selection, tap);

	vec_for_each(note, &block->notes)
		if (!is_about_others(selection, note))
			segment_copy_note(selection->copy, note);
	return segment_copy_end_block(selection->copy, block);
}

static bool is_selected_generated_code(const struct selection *selection,
				       const struct session_image *image)
{
	if (image->kind != IMAGE_ANONYMOUS)
		return false;
	vec_for_each(id, &selection->images) {
		const struct session_image *used = image_of(selection, *id);

		if (used->kind == IMAGE_ANONYMOUS && used->pid == image->pid &&
		    used->start == image->start)
			return true;
	}
	return false;
}

static struct error *end_segment(struct sample_tap *tap)
{
	struct selection *selection = container_of(tap, struct selection, tap);
	const struct segment_tables *tables = selection->tables;
	AUTO(free)
	char *name = text_printf("%s/%s", selection->place, text_base_name(selection->path));
	const struct buffer *bytes;

	TRY_ALLOC(name);
	for (uint32_t id = 1; id < tables->functions.count; id++)
		if (is_selected_generated_code(
			    selection, &tables->images.items[tables->functions.items[id].image]))
			segment_copy_function(selection->copy, id);
	TRY(segment_copy_finish(selection->copy, &bytes));
	return copier_add_part(selection->copier, selection->path, bytes, name);
}

static struct error *list_images(struct selection *selection)
{
	const struct profile *profile = selection->profile;
	CLEANUP(vec_free) VEC(bool) is_listed = {};

	TRY_ALLOC(vec_resize(&is_listed, profile->images.count));
	for (size_t id = 1; id < profile->frames.count; id++) {
		uint32_t image = profile->frames.items[id].image;

		TRY_ALLOC(is_listed.items[image] || vec_push(&selection->images, image));
		is_listed.items[image] = true;
	}
	return NULL;
}

struct error *selection_write(struct copier *copier, const struct request *request,
			      const struct profile *profile, const string_list *places)
{
	CLEANUP(selection_free)
	struct selection selection = {
		.tap = { start_segment, take_sample, take_change, end_block, end_segment },
		.copier = copier,
		.profile = profile,
		.places = places,
	};
	struct profile_needs needs = { .tap = &selection.tap };
	AUTO(profile_destroy) struct profile *again = NULL;

	TRY(list_images(&selection));
	return profile_load(request, &request->spec, &needs, NULL, &again);
}
