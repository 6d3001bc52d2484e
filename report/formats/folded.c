// SPDX-License-Identifier: GPL-2.0-or-later
/* One line for each thread name and stack, as flame graph tools read them. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/session/unsampled.h"
#include "report/formats/export.h"
#include "report/load/load.h"

/* A name, under the node of the names before it. Nodes count from 1. */
struct node {
	uint32_t parent, name;
	uint64_t weight;
	bool is_shown; /* as the end of a line */
};

struct folder {
	const struct profile *profile;
	struct intern_table names;
	struct arena strings;
	id_list function_names;
	VEC(struct node) nodes;
	struct u64_map node_ids;
};

static void folder_free(struct folder *folder)
{
	intern_table_free(&folder->names);
	arena_free(&folder->strings);
	vec_free(&folder->function_names);
	vec_free(&folder->nodes);
	u64_map_free(&folder->node_ids);
}

/* The format has no quoting, so a semicolon is written like a byte that is not printable. */
static uint32_t add_name(struct folder *folder, const char *text, const char *suffix)
{
	const char *name = text_escape(&folder->strings, text, ";");

	name = name && *suffix ? arena_printf(&folder->strings, "%s%s", name, suffix) : name;
	return name ? intern_string(&folder->names, name) : 0;
}

static uint32_t function_name(struct folder *folder, uint32_t frame)
{
	const struct profile *profile = folder->profile;
	uint32_t id = profile->frames.items[frame].function;
	const struct profile_function *function = &profile->functions.items[id];
	bool is_kernel = session_image_is_kernel(&profile->images.items[function->image].recorded);

	if (!folder->function_names.items[id])
		folder->function_names.items[id] =
			add_name(folder, function->name, is_kernel ? "_[k]" : "");
	return folder->function_names.items[id];
}

/* Moves *node to its child of that name. */
static struct error *descend(struct folder *folder, uint32_t *node, uint32_t name)
{
	uint64_t key = pair_key(*node, name);
	uint32_t child = u64_map_get(&folder->node_ids, key);

	TRY_ALLOC(name);
	if (!child) {
		child = folder->nodes.count;
		TRY_ALLOC(vec_push(&folder->nodes, (struct node){ *node, name, 0, false }) &&
			  u64_map_set(&folder->node_ids, key, child));
	}
	*node = child;
	return NULL;
}

static struct error *add_cell(struct folder *folder, const struct profile_cell *cell,
			      id_list *frames)
{
	const struct session_image *image = profile_image_of(folder->profile, cell->stack);
	uint32_t node = 0;

	TRY(profile_list_frames(folder->profile, cell->stack, frames));
	TRY(descend(folder, &node,
		    add_name(folder, profile_thread_name(folder->profile, cell->thread), "")));
	if (cell->is_truncated)
		TRY(descend(folder, &node, add_name(folder, TRUNCATED_NAME, "")));
	for (size_t i = frames->count; i--;)
		TRY(descend(folder, &node, function_name(folder, frames->items[i])));
	if (image->flags & IMAGE_UNSAMPLED)
		TRY(descend(folder, &node, add_name(folder, unsampled_cause_in(image->path), "")));
	folder->nodes.items[node].weight += cell->cost.weight;
	folder->nodes.items[node].is_shown |=
		!profile_function_of(folder->profile, cell->stack)->is_hidden;
	return NULL;
}

static struct error *write_line(const struct folder *folder, FILE *out, uint32_t node,
				uint64_t samples, id_list *names)
{
	for (names->count = 0; node; node = folder->nodes.items[node].parent)
		TRY_ALLOC(vec_push(names, folder->nodes.items[node].name));
	for (size_t i = names->count; i--;) {
		fputs_unlocked(intern_get(&folder->names, names->items[i]), out);
		fputc_unlocked(i ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", samples);
	return NULL;
}

struct error *write_folded(const struct report *report)
{
	const struct profile *profile = report->profile;
	CLEANUP(folder_free) struct folder folder = { .profile = profile };
	CLEANUP(vec_free) id_list scratch = {};
	uint32_t event = profile_first_event(profile);
	uint64_t weight = 0, written = 0;

	if (!profile_shows_any(profile, false))
		return load_error_all_hidden();
	TRY_ALLOC(vec_resize(&folder.function_names, profile->functions.count) &&
		  vec_resize(&folder.nodes, 1));
	gaps_tell_other_events(report->profile, event, report->notifier);
	vec_for_each(cell, &profile->cells)
		if (cell->event == event)
			TRY(add_cell(&folder, cell, &scratch));
	/* Most lines hold a sample or two. Each carries its rounding on, to keep the total true. */
	for (size_t node = 1; node < folder.nodes.count; node++) {
		weight += folder.nodes.items[node].weight;

		uint64_t samples = profile_samples(profile, event, weight) - written;

		if (samples && folder.nodes.items[node].is_shown)
			TRY(write_line(&folder, report->out, node, samples, &scratch));
		written += samples;
	}
	return NULL;
}
