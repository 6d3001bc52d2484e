/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the file of an image that a recording names, and takes none that is another build. */
#pragma once

#include "lib/image/image.h"
#include "lib/locate/search.h"
#include "lib/session/model.h"

#define NOT_THE_BUILD "%s is not the build that was profiled"

/*
 * A file with the recorded identity, by preference one with code, or NULL. `search` is left to tell
 * of the others, and must be freed. This machine's own files count as refused only if they are of
 * the recorded architecture.
 */
struct image *binary_file_find(struct locator *locator, const struct session_image *recorded,
			       struct file_search *search);
/* Opens a candidate of `search`. */
struct error *binary_file_open(const struct file_search *search, const char *path,
			       struct image **out);
