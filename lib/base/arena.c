// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/arena.h"

#include <stdarg.h>
#include <string.h>

/* Many arenas hold only a few items, so chunks start small. */
#define CHUNK_SIZE_MIN 256
#define CHUNK_SIZE_MAX 16384

struct arena_chunk {
	struct arena_chunk *next;
	size_t size;
	_Alignas(8) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = roundup(size, 8);
	if (size > arena->left || !arena->chunks) {
		size_t usual = arena->chunks ? MIN(arena->chunks->size, CHUNK_SIZE_MAX / 2) * 2 :
					       CHUNK_SIZE_MIN;
		size_t chunk_size = MAX(size, usual);
		struct arena_chunk *chunk = calloc(1, sizeof(*chunk) + chunk_size);

		if (!chunk)
			return NULL;
		chunk->next = arena->chunks;
		chunk->size = chunk_size;
		arena->chunks = chunk;
		arena->left = chunk_size;
	}
	arena->left -= size;
	return arena->chunks->bytes + arena->left;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char short_text[256];

	va_start(arguments, format);
	int length = vsnprintf(short_text, sizeof(short_text), format, arguments);
	va_end(arguments);
	if (length < 0)
		return NULL;
	if ((size_t)length < sizeof(short_text))
		return arena_copy(arena, short_text, length);

	char *text = arena_alloc(arena, (size_t)length + 1);

	if (!text)
		return NULL;
	va_start(arguments, format);
	vsnprintf(text, (size_t)length + 1, format, arguments);
	va_end(arguments);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	arena->left = 0;
}
