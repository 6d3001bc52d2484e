/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session dir for a recording that is not kept. */
#pragma once

#include "lib/base/error.h"

/* Makes a private folder in TMPDIR whose name begins with `prefix`. Free `*path`. */
struct error *scratch_dir_create(const char *prefix, char **path);
/* With all that is in it. */
void scratch_dir_remove(const char *path);
