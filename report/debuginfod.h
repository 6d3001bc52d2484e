/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Downloads by build ID from the servers in DEBUGINFOD_URLS. Each function returns the path of the
 * file in the client's cache, to be freed, or NULL. Without that variable nothing is even loaded.
 */
#pragma once

#include "lib/image/image.h"

/* If servers are named but cannot be asked: why not. Else NULL. */
const char *debuginfod_obstacle(void);

char *debuginfod_fetch_debug_file(const struct image_id *id);
char *debuginfod_fetch_executable(const struct image_id *id);
char *debuginfod_fetch_source(const struct image_id *id, const char *path);
