/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Builds bytes in memory: the counterpart of struct reader. When memory runs out it drops what is
 * put and sets `failed`, so an encoder checks once at its end. A zeroed buffer is empty.
 */
#pragma once

#include "lib/base/vec.h"

struct buffer {
	VEC(uint8_t) bytes;
	bool failed;
};

void put_bytes(struct buffer *buffer, const void *bytes, size_t size);
void put_u8(struct buffer *buffer, uint8_t value);
void put_le16(struct buffer *buffer, uint16_t value);
void put_le32(struct buffer *buffer, uint32_t value);
void put_le64(struct buffer *buffer, uint64_t value);
void put_string(struct buffer *buffer, const char *text); /* with its NUL; NULL is "" */
void buffer_free(struct buffer *buffer);

static inline void put_varint(struct buffer *buffer, uint64_t value)
{
	if (!vec_reserve(&buffer->bytes, buffer->bytes.count + 10)) {
		buffer->failed = true;
		return;
	}

	uint8_t *next = buffer->bytes.items + buffer->bytes.count;

	for (; value >= 0x80; value >>= 7)
		*next++ = value | 0x80;
	*next++ = value;
	buffer->bytes.count = next - buffer->bytes.items;
}

static inline void put_zigzag(struct buffer *buffer, int64_t value)
{
	put_varint(buffer, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}
