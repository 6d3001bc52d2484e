// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/gprof/counted.h"

#include <errno.h>

#include "lib/image/layout.h"
#include "report/formats/output.h"

#define HITS_IN_A_BIN 60000

static bool is_in(const struct call_function *function, const struct session_image *image)
{
	return function->image && function->image->id_size == image->id_size &&
	       !memcmp(function->image->id, image->id, image->id_size);
}

/* gprof drops a call from nowhere. Start-up code stands in for callers outside the image. */
static uint64_t outside_caller(struct image *file)
{
	if (!file)
		return 0;

	const struct elf_section *init = elf_section_named(image_file(file), ".init");

	return (image_file(file)->header.e_entry ?: init ? init->address : 0) & ~UINT64_C(1);
}

struct error *counted_replace_arcs(const struct calls *calls, const struct session_image *image,
				   struct image *file, struct gmon *gmon)
{
	const struct call_function *functions = calls->functions.items;
	size_t count = 0;

	vec_for_each(arc, &calls->arcs) {
		if (!arc->calls || !is_in(&functions[arc->callee], image))
			continue;

		bool is_inside =
			arc->caller != CALLS_NO_CALLER && is_in(&functions[arc->caller], image);

		TRY_ALLOC(vec_resize(&gmon->arcs, ++count));
		*vec_last(&gmon->arcs) =
			(struct gmon_arc){ is_inside ? functions[arc->caller].address :
						       outside_caller(file),
					   functions[arc->callee].address, arc->calls };
	}
	return NULL;
}

static struct error *choose_image(const struct spec *spec, const struct calls *calls,
				  const struct session_image **chosen)
{
	const struct session_image *rival = NULL;
	int best = -1;

	vec_for_each(function, &calls->functions) {
		if (!function->image)
			continue;

		int claim =
			gprof_names_image(spec, function->image_name) ? 2 : function->is_in_program;

		if (claim > best) {
			best = claim;
			*chosen = function->image;
			rival = NULL;
		} else if (claim == best && !is_in(function, *chosen)) {
			rival = function->image;
		}
	}
	if (rival)
		return error_hint(
			error_new("gmon.out holds one image, but %s and %s both have calls",
				  (*chosen)->path, rival->path),
			"name one, or choose a run with tgid:");
	return NULL;
}

/* Hits are as fine as lets the busiest function fit one bin. */
static struct error *add_times(const struct calls *calls, const struct session_image *image,
			       struct gmon *gmon)
{
	uint64_t most = 0, per_hit = 1;

	vec_for_each(function, &calls->functions)
		if (is_in(function, image))
			most = MAX(most, function->self);
	while (most / per_hit > HITS_IN_A_BIN && per_hit < NSEC_PER_SEC)
		per_hit *= 10;
	gmon->rate = NSEC_PER_SEC / per_hit;
	gmon->unit = calls->clock == PROBE_CLOCK_CYCLES ? "Gcycles" : "seconds";
	gmon->abbreviation = gmon->unit[0];
	vec_for_each(function, &calls->functions) {
		/* A bin is two bytes, and one that starts before the function is shared. */
		struct gmon_hit hit = { roundup(function->address, 2),
					(function->self + per_hit / 2) / per_hit };

		if (is_in(function, image))
			TRY_ALLOC(vec_push(&gmon->hits, hit));
	}
	return NULL;
}

static struct error *write_symbols(const struct calls *calls, const struct session_image *image,
				   struct image *file, const struct gmon *gmon, const char *path)
{
	FILE *out = NULL;

	TRY(output_open(path, &out));
	gprof_write_symbol(out, outside_caller(file), "[outside]");
	vec_for_each(function, &calls->functions)
		if (is_in(function, image))
			gprof_write_symbol(out, function->address, function->name);
	gprof_write_symbol(out, gmon->word_size == 8 ? UINT64_MAX : UINT32_MAX, "[end]");
	return output_close(out, path, false);
}

struct error *counted_write(const struct request *request, const struct calls *calls,
			    const struct gprof_options *options)
{
	AUTO(symbolizer_destroy) struct symbolizer *symbolizer = NULL;
	CLEANUP(gmon_free) struct gmon gmon = {};
	const struct session_image *image = NULL;

	TRY(choose_image(&request->spec, calls, &image));
	if (!image)
		return error_hint(error_new("the probe data has no function calls"),
				  "build with -finstrument-functions");
	/* Loading the calls has already told of files that are missing. */
	TRY(symbolizer_create(&request->search, request->spec.archive, NULL, &symbolizer));

	struct image *file = symbolizer_open(symbolizer, image);

	gmon.word_size = arch_for_machine(image->elf_machine)->word_size;
	TRY(add_times(calls, image, &gmon));
	TRY(counted_replace_arcs(calls, image, file, &gmon));
	if (options->symbols_path)
		TRY(write_symbols(calls, image, file, &gmon, options->symbols_path));
	return gmon_write(&gmon, options->output_path);
}
