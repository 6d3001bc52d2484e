/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts files in an archive, each name once and destroying nothing, or only lists them. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/intern.h"
#include "lib/image/elf_file.h"
#include "report/formats/output_tree.h"

/* Zeroed, it lists. To copy, open `tree`. */
struct copier {
	struct output_tree tree;
	struct intern_table names;
};

void copier_free(struct copier *copier);

bool copier_has(const struct copier *copier, const char *name);
/*
 * Whether the file `fd` can go under `name` at no loss: nothing is there, or the same, or the start
 * of it, or what has another name too. Where it cannot, the functions below copy nothing.
 */
bool copier_has_room(const struct copier *copier, int fd, const char *name);
bool copier_has_room_for_elf(const struct copier *copier, const struct elf_file *file,
			     const char *name);
/*
 * A copy keeps the time of its original and, where that is allowed, its owner. Its permissions are
 * those of output_mode_for().
 */
struct error *copier_add_file(struct copier *copier, int fd, const char *path, const char *name);
/* The same for `bytes` that were taken from the file at `path`, which is NULL for those of none. */
struct error *copier_add_part(struct copier *copier, const char *path, const struct buffer *bytes,
			      const char *name);
/* Copies the very file that was checked, whatever lies at its path by now. */
struct error *copier_add_elf(struct copier *copier, const struct elf_file *file, const char *name);
