// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * zstd's decoders for its formats from before 1.0 would be 74 KB of the static program, and nothing
 * that we read has them. A damaged file can still lead there, so mk/static.mk puts these in their
 * place, and such a frame is an error like any other.
 */
#include <zstd.h>

#include "lib/base/util.h"

#define ZSTD_GENERIC_ERROR ((size_t)-1)

void *zstd_refuse_context(void);
size_t zstd_refuse(void);
void zstd_refuse_frame(const void *frame, size_t size, size_t *packed_size,
		       unsigned long long *unpacked_size);

void *zstd_refuse_context(void)
{
	return NULL;
}

size_t zstd_refuse(void)
{
	return ZSTD_GENERIC_ERROR;
}

void zstd_refuse_frame(UNUSED const void *frame, UNUSED size_t size, size_t *packed_size,
		       unsigned long long *unpacked_size)
{
	*packed_size = ZSTD_GENERIC_ERROR;
	*unpacked_size = ZSTD_CONTENTSIZE_ERROR;
}
