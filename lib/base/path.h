/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Paths as text. Nothing here looks at the file system. */
#pragma once

#include "lib/base/util.h"

/*
 * Removes each ".", doubled slash and "NAME/.." in place, and returns `path`. Only a relative path
 * can be left with "..", at its start.
 */
char *path_tidy(char *path);
/* The length of the directory part, with its last slash. */
int path_directory_length(const char *path);
/* A tidy path without its leading "/" and "../": what stands for it inside another tree. */
const char *path_under_root(const char *path);
