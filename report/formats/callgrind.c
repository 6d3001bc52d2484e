// SPDX-License-Identifier: GPL-2.0-or-later
/* The Callgrind format, for KCachegrind and callgrind_annotate. Costs are samples. */
#include <ctype.h>
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/formats/export.h"

/* The cost of an address, or of the calls from it to one function. Frame 0 is [truncated]. */
struct entry {
	uint32_t function, frame, callee;
	uint64_t *samples; /* by the event's position */
};

/* Names are given once, with a number that stands for them from then on. */
enum name_kind {
	NAME_OBJECT,
	NAME_FILE,
	NAME_FUNCTION,
	NAME_KIND_COUNT
};

struct callgrind {
	const struct profile *profile;
	struct export_events events;
	FILE *out;
	bool has_lines, has_failed;
	VEC(struct entry) entries;
	struct u64_map entry_ids;
	id_list last_cell; /* by function, from 1 */
	struct intern_table names[NAME_KIND_COUNT];
	struct arena arena;
};

static void callgrind_free(struct callgrind *callgrind)
{
	vec_free(&callgrind->entries);
	u64_map_free(&callgrind->entry_ids);
	vec_free(&callgrind->last_cell);
	for (size_t i = 0; i < NAME_KIND_COUNT; i++)
		intern_table_free(&callgrind->names[i]);
	arena_free(&callgrind->arena);
}

static bool is_shown(const struct callgrind *c, uint32_t function)
{
	return function && !c->profile->functions.items[function].is_hidden;
}

/* A function that is shown keeps the calls from it and to it, which give its inclusive cost. */
static struct error *add_cost(struct callgrind *c, uint32_t frame, uint32_t callee, uint32_t event,
			      uint64_t samples)
{
	if (!is_shown(c, c->profile->frames.items[frame].function) && !is_shown(c, callee))
		return NULL;

	size_t id = u64_map_get(&c->entry_ids, pair_key(frame, callee));

	if (!id) {
		struct entry entry = { c->profile->frames.items[frame].function, frame, callee,
				       arena_alloc(&c->arena, c->events.count * sizeof(samples)) };

		TRY_ALLOC(entry.samples && vec_push(&c->entries, entry));
		id = c->entries.count;
		TRY_ALLOC(u64_map_set(&c->entry_ids, pair_key(frame, callee), id));
	}
	c->entries.items[id - 1].samples[c->events.positions[event]] += samples;
	return NULL;
}

/*
 * Readers sum the calls to a function for its inclusive cost. So only the outermost call of each
 * is charged, or recursion would count a sample many times.
 */
static struct error *add_cell(struct callgrind *c, size_t index, uint64_t samples, id_list *frames)
{
	const struct profile_cell *cell = &c->profile->cells.items[index];

	TRY(profile_list_frames(c->profile, cell->stack, frames));
	if (cell->is_truncated)
		TRY_ALLOC(vec_push(frames, 0));
	for (size_t i = frames->count; i--;) {
		uint32_t function = c->profile->frames.items[frames->items[i]].function;

		if (i + 1 < frames->count && c->last_cell.items[function] != index + 1)
			TRY(add_cost(c, frames->items[i + 1], function, cell->event, samples));
		c->last_cell.items[function] = index + 1;
	}
	return add_cost(c, frames->items[0], 0, cell->event, samples);
}

/* `name` is NULL if memory ran out making it. */
static void write_name(struct callgrind *c, const char *key, enum name_kind kind, const char *name)
{
	uint32_t known = intern_count(&c->names[kind]);
	uint32_t id = name ? intern_string(&c->names[kind], name) : 0;

	c->has_failed |= !id;
	fprintf(c->out, "%s=(%" PRIu32 ")", key, id);
	if (id > known) {
		fputc(' ', c->out);
		text_print_safely(c->out, name);
	}
	fputc('\n', c->out);
}

/* Readers tell functions of one name apart by file, so the image stands in for an unknown one. */
static struct source_line write_function(struct callgrind *c, uint32_t id, bool is_callee)
{
	const struct profile_function *function = &c->profile->functions.items[id];
	const struct profile_image *image = &c->profile->images.items[function->image];
	struct source_line source = c->has_lines && id ?
					    export_function_line(c->profile, function) :
					    (struct source_line){};

	write_name(c, is_callee ? "cob" : "ob", NAME_OBJECT, id ? image->name : "???");
	write_name(c, is_callee ? "cfi" : "fl", NAME_FILE,
		   source.file ?:
			   id  ? arena_printf(&c->arena, "[%s]", image->short_name) :
				 "???");
	write_name(c, is_callee ? "cfn" : "fn", NAME_FUNCTION,
		   id ? function->name : TRUNCATED_NAME);
	return source;
}

static void write_costs(const struct callgrind *c, const uint64_t *samples)
{
	for (size_t i = 0; i < c->events.count; i++)
		fprintf(c->out, " %" PRIu64, samples[i]);
	fputc('\n', c->out);
}

/* Code from another file is put on the function's first line, or readers would split it. */
static void write_entry(struct callgrind *c, const struct entry *entry, struct source_line home)
{
	const struct profile_frame *frame = &c->profile->frames.items[entry->frame];
	struct source_line source = home.file ? export_frame_line(c->profile, frame) : home;
	bool is_at_home = home.file && source.file && !strcmp(home.file, source.file);

	if (entry->callee) {
		struct source_line target = write_function(c, entry->callee, true);
		uint64_t samples = 0;

		/* Sampling sees no calls, and with 0 readers take the cost for the caller's own. */
		for (size_t i = 0; i < c->events.count; i++)
			samples += entry->samples[i];
		fprintf(c->out, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n", samples,
			c->profile->functions.items[entry->callee].start, target.line);
	}
	fprintf(c->out, "0x%" PRIx64 " %u", frame->address, is_at_home ? source.line : home.line);
	write_costs(c, entry->samples);
}

static void write_header(const struct callgrind *c)
{
	const struct profile *profile = c->profile;
	uint64_t totals[PROFILE_EVENTS_MAX] = {};

	fputs("# callgrind format\nversion: 1\ncreator: opscope " OPSCOPE_VERSION "\ncmd: ",
	      c->out);
	text_print_safely(c->out, *profile->sessions.items[0].command ?
					  profile->sessions.items[0].command :
					  "(whole system)");
	fputs("\ndesc: Costs: samples\ndesc: Calls: not counted; an arc's count is its samples\n"
	      "positions: instr line\nevents:",
	      c->out);
	for (size_t i = 0; i < c->events.count; i++) {
		const struct profile_event *event = &profile->events.items[c->events.ids[i]];

		fputc(' ', c->out);
		for (const char *next = event->name; *next; next++)
			fputc(isalnum((unsigned char)*next) ? *next : '_', c->out);
		totals[i] = profile_samples(profile, c->events.ids[i], event->total.weight);
	}
	fputs("\nsummary:", c->out);
	write_costs(c, totals);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->function, b->function)   ?:
		       COMPARE(a->frame, b->frame) ?:
						     COMPARE(a->callee, b->callee);
}

struct error *write_callgrind(const struct report *report)
{
	const struct profile *profile = report->profile;
	CLEANUP(vec_free) count_list samples = {};
	CLEANUP(vec_free) id_list frames = {};
	struct source_line home = {};
	CLEANUP(callgrind_free)
	struct callgrind callgrind = {
		.profile = profile,
		.events = export_list_events(profile),
		.out = report->out,
		.has_lines = report->layout->debug_info,
	};

	TRY(export_round_cells(profile, &samples));
	TRY_ALLOC(vec_resize(&callgrind.last_cell, profile->functions.count));
	for (size_t i = 0; i < profile->cells.count; i++)
		if (samples.items[i])
			TRY(add_cell(&callgrind, i, samples.items[i], &frames));
	vec_sort(&callgrind.entries, compare_entries);
	write_header(&callgrind);
	vec_for_each(entry, &callgrind.entries) {
		if (entry == callgrind.entries.items || entry[-1].function != entry->function) {
			fputc('\n', report->out);
			home = write_function(&callgrind, entry->function, false);
		}
		write_entry(&callgrind, entry, home);
	}
	TRY_ALLOC(!callgrind.has_failed);
	return NULL;
}
