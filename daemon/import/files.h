/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the files that a recording mapped, and takes none that is another build. */
#pragma once

#include "daemon/import/import.h"
#include "daemon/import/perf_file.h"
#include "daemon/import/sampled_offsets.h"

struct name_tally {
	size_t count;
	const char *first;
};

struct imported_file {
	struct image *image; /* NULL unless a copy was found; the collector takes it */
	struct image_id id;
	bool is_unverified; /* nothing proves that the copy is the build that ran */
	struct recorded_names names;
	struct binary *binary; /* the collector's */
};

/* Zeroed, but for the first two members, it has found nothing yet. */
struct import_files {
	const struct perf_file *file;
	const struct import_options *options;
	struct intern_table keys;
	VEC(struct imported_file *) found; /* by key - 1 */
	struct name_tally missing, unverified;
	struct sampled_offsets sampled_offsets;
	struct arena arena;
	bool is_out_of_memory;
};

void import_files_free(struct import_files *files);

/* NULL for anonymous code. */
struct imported_file *import_files_find(struct import_files *files,
					const struct mapped_source *source);
void import_files_read_jit_map(struct import_files *files, struct jit_map *map);

/* A file with the identity of `wanted`, or NULL. It tells of one that is another build. */
struct image *import_files_open(struct import_files *files, const struct session_image *wanted);
/* The path of `name` in perf's cache, to be freed, or NULL. It may not exist. */
char *import_files_cached(const struct import_files *files, const struct image_id *id,
			  const char *name);
/* As far as its host name and kernel release tell. */
bool import_is_of_this_machine(const struct import_files *files);
