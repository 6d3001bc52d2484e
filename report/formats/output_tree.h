/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes files under one directory, and nowhere else, whatever their names say and whatever lies in
 * the directory already: ".." cannot climb out, no link is followed, and a file is replaced by
 * renaming, never written through.
 */
#pragma once

#include <sys/stat.h>

#include "lib/base/error.h"

struct output_tree {
	const char *path;
	int fd;
};

/* Creates the directory if need be, and refuses "/". `path` must outlive the tree. */
struct error *output_tree_open(struct output_tree *tree, const char *path);
void output_tree_close(struct output_tree *tree); /* accepts a zeroed one */

/* Opens the directory `name` of the tree, creating it. The caller closes `fd`. */
struct error *output_tree_directory(const struct output_tree *tree, const char *name, int *fd);

/*
 * Looks at what a file `name` would replace. False if that is nothing, or a symbolic link. Else
 * *fd is for reading it, or -1 if it is no regular file or cannot be read. The caller closes it.
 */
bool output_tree_holds(const struct output_tree *tree, const char *name, int *fd);

/* The mode for a copy. It is private unless everyone can reach and read the original. */
mode_t output_mode_for(const char *original, const struct stat *status);

struct output_file {
	FILE *out;
	int directory;
	char *path; /* in full, for messages */
	char temporary[32];
};

/* `name` may be absolute. Discard the file afterwards, whether or not anything failed. */
struct error *output_file_create(const struct output_tree *tree, const char *name, mode_t mode,
				 struct output_file *file);
/* Whether committing would replace the file that `status` is of. */
bool output_file_replaces(const struct output_file *file, const struct stat *status);
/* Puts it in place. */
struct error *output_file_commit(struct output_file *file);
/* Removes it unless it was committed. Accepts a zeroed one. */
void output_file_discard(struct output_file *file);
