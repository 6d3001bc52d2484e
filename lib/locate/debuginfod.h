/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Downloads by build ID from the servers in DEBUGINFOD_URLS. Without it nothing is even loaded. */
#pragma once

#include "lib/base/image_id.h"

enum download {
	DOWNLOAD_EXECUTABLE,
	DOWNLOAD_DEBUG_FILE,
	DOWNLOAD_SOURCE,
};

/* If servers are named but cannot be asked: why not. Else NULL. */
const char *debuginfod_obstacle(void);

/* The path of the file in the client's cache, to be freed, or NULL. */
char *debuginfod_fetch(enum download what, const struct image_id *id, const char *source);
