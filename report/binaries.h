/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files behind a session's images. A file is opened on first use and only ever used if its
 * identity is the recorded one. An address is as the session has it (enum session_image_kind).
 * An image is known by its pointer, which must stay valid.
 */
#pragma once

#include "lib/image/image.h"
#include "lib/session/model.h"
#include "report/words.h"

/* Where to look, before the recorded path. */
struct binary_search {
	string_list roots;	 /* --root: copies of the profiled file system */
	string_list image_paths; /* --image-path: directories that hold the files by name */
	string_list debug_dirs;	 /* --debug-dir */
};

struct source_line {
	const char *file; /* lives as long as the binaries; NULL if unknown */
	unsigned int line;
};

struct binaries;

/* `archive` is the directory of `archive:`, or NULL. The arguments must outlive the result. */
struct error *binaries_create(const struct binary_search *search, const char *archive,
			      const struct notifier *notifier, struct binaries **out);
void binaries_destroy(struct binaries *binaries); /* accepts NULL */

/* The matching file. If there is none it returns NULL, and says so once. */
struct image *binaries_open(struct binaries *binaries, const struct session_image *image);
/* A name for code that the session has none for. A missing file is not remarked on. */
bool binaries_symbol_at(struct binaries *binaries, const struct session_image *image,
			uint64_t address, struct image_symbol *symbol);
struct source_line binaries_line_at(struct binaries *binaries, const struct session_image *image,
				    uint64_t address);
