/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places where binaries, debug files and sources are kept, and which of them may be read. */
#pragma once

#include "lib/base/access.h"
#include "lib/base/arena.h"
#include "lib/base/image_id.h"

/* The directories that the user named. */
struct search_paths {
	string_list roots;	     /* --root: copies of the profiled file system */
	string_list image_paths;     /* --image-path: directories that hold the files by name */
	string_list debug_dirs;	     /* --debug-dir */
	string_list source_dirs;     /* --search-dirs */
	string_list source_prefixes; /* --base-dirs: taken off a source's path before that search */
	struct authors authors;	     /* of the recording, which names the binaries */
};

/* A zeroed one finds only what lies beside a binary. */
struct locator {
	struct search_paths paths; /* its lists are borrowed */
	const char *archive;
	string_list roots;	 /* the archive, then --root */
	string_list debug_trees; /* each laid out like /usr/lib/debug, or like / */
	string_list modules;	 /* every module file under those, once one is wanted */
	bool has_listed_modules;
	struct access_grants grants;
	struct arena strings;

	/* Its owner may set these after locator_init(). */
	const struct notifier *notifier; /* hears of debug files that cannot be used */
	bool may_download;
	bool archive_has_lost_owners; /* any of its files may be anyone's work, not only root's */
};

/* Knows of /usr/lib/debug alone. */
extern const struct locator system_locator;

/* `archive` is the directory of `archive:`, or NULL. Free the locator also after a failure. */
struct error *locator_init(struct locator *locator, const struct search_paths *paths,
			   const char *archive);
void locator_free(struct locator *locator);

/* Adds whoever chose the paths that the file at `path` names. `author` is its file_author(). */
void locator_add_authors(const struct locator *locator, const char *path, uid_t author,
			 struct authors *authors);
