/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where in each mapped file a recording found the pc: evidence of a build that has no ID. */
#pragma once

#include "daemon/collect/mapped_source.h"
#include "daemon/import/perf_file.h"

/* Zeroed, it is empty. */
struct sampled_offsets {
	bool is_read;
	struct intern_table files;
	VEC(struct u64_map) offsets; /* by file - 1: the samples at each offset in it */
};

/* Goes through the whole recording, unless it has before. */
struct error *sampled_offsets_read(struct sampled_offsets *sampled, const struct perf_file *file);
void sampled_offsets_free(struct sampled_offsets *sampled);

/* False if the program ran where `image` has no code. */
bool sampled_offsets_fit(const struct sampled_offsets *sampled, const struct mapped_source *source,
			 struct image *image);
