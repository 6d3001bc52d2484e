/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files behind a session's images. A file is opened on first use and only ever used if its
 * identity is the recorded one. An address is as the session has it (enum session_image_kind).
 * An image is known by its pointer, which must stay valid.
 */
#pragma once

#include "lib/base/words.h"
#include "lib/image/source_map.h"
#include "lib/session/model.h"

/* Where to look, before the recorded path. */
struct binary_search {
	string_list roots;	     /* --root: copies of the profiled file system */
	string_list image_paths;     /* --image-path: directories that hold the files by name */
	string_list debug_dirs;	     /* --debug-dir */
	string_list source_dirs;     /* --search-dirs */
	string_list source_prefixes; /* --base-dirs: taken off a source's path before that search */
	struct authors authors;	     /* of the recording, which names the binaries */
};

struct binaries;

/* `archive` is the directory of `archive:`, or NULL. The arguments must outlive the result. */
struct error *binaries_create(const struct binary_search *search, const char *archive,
			      const struct notifier *notifier, struct binaries **out);
void binaries_destroy(struct binaries *binaries); /* accepts NULL */
DEFINE_AUTO(struct binaries *, binaries_destroy)

/*
 * A module's sections lie where the kernel put them, so its addresses are found in its file by the
 * functions that the session names. Add them before asking. The name must outlive the binaries.
 */
struct error *binaries_add_module_function(struct binaries *binaries,
					   const struct session_image *image,
					   const struct image_symbol *function);

/*
 * The matching file, which may be a debug file without code. If there is none it returns NULL, and
 * says so once.
 */
struct image *binaries_open(struct binaries *binaries, const struct session_image *image);
/* Where `address` is in that file. It differs for the kernel, modules and IMAGE_UNREAD. */
bool binaries_file_address(struct binaries *binaries, const struct session_image *image,
			   uint64_t address, uint64_t *file_address);
/* That file's lines, by its own addresses. NULL if there are none. */
struct source_map *binaries_source_map(struct binaries *binaries,
				       const struct session_image *image);

/* A name for code that the session has none for. A missing file is not remarked on. */
bool binaries_symbol_at(struct binaries *binaries, const struct session_image *image,
			uint64_t address, struct image_symbol *symbol);
/* These three are as in source_map.h. Their strings live as long as the binaries. */
struct source_line binaries_line_at(struct binaries *binaries, const struct session_image *image,
				    uint64_t address);
struct source_line binaries_function_at(struct binaries *binaries,
					const struct session_image *image, uint64_t address);
size_t binaries_inlined_at(struct binaries *binaries, const struct session_image *image,
			   uint64_t address, struct inlined_call *calls, size_t max);
