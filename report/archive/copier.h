/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts files in an archive, each name once, or only lists them. */
#pragma once

#include "lib/base/intern.h"
#include "lib/image/elf_file.h"
#include "report/output_tree.h"

/* Zeroed, it lists. To copy, open `tree`. */
struct copier {
	struct output_tree tree;
	struct intern_table names;
};

void copier_free(struct copier *copier);

bool copier_has(const struct copier *copier, const char *name);
/* A copy keeps the permissions and time of its original and, where that is allowed, its owner. */
struct error *copier_add_file(struct copier *copier, const char *path, const char *name);
/* Copies the very file that was checked, whatever lies at its path by now. */
struct error *copier_add_elf(struct copier *copier, const struct elf_file *file, const char *name);
