/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of gmon.out that comes from probe data: true call counts, and times if need be. */
#pragma once

#include "report/gprof/gmon.h"
#include "report/gprof/gprof.h"
#include "report/load/calls.h"

/* Replaces the arcs of `gmon` with the counted ones, if `image` has any. */
struct error *counted_replace_arcs(const struct calls *calls, const struct session_image *image,
				   struct image *file, struct gmon *gmon);
/* For an image without samples: writes gmon.out from the probes alone. */
struct error *counted_write(const struct request *request, const struct calls *calls,
			    const struct gprof_options *options);

/* Of gprof.c: whether the spec names this image, and a line of the file for gprof -S. */
bool gprof_names_image(const struct spec *spec, const char *path);
void gprof_write_symbol(FILE *out, uint64_t address, const char *name);
