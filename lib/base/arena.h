/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that is handed out piece by piece, never moves, and is freed at once. Zeroed is empty. */
#pragma once

#include "lib/base/util.h"

struct arena {
	struct arena_chunk *chunks;
	size_t left; /* in the first chunk */
};

/* All return NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t size);		       /* zeroed, aligned to 8 */
char *arena_copy(struct arena *arena, const void *bytes, size_t size); /* adds a NUL */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
void arena_free(struct arena *arena);
