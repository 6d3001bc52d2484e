// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/buffer.h"

#include <endian.h>

void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (!vec_reserve(&buffer->bytes, buffer->bytes.count + size)) {
		buffer->failed = true;
		return;
	}
	memcpy(buffer->bytes.items + buffer->bytes.count, bytes, size);
	buffer->bytes.count += size;
}

void put_u8(struct buffer *buffer, uint8_t value)
{
	put_bytes(buffer, &value, sizeof(value));
}

void put_le16(struct buffer *buffer, uint16_t value)
{
	put_bytes(buffer, &(uint16_t){ htole16(value) }, sizeof(value));
}

void put_le32(struct buffer *buffer, uint32_t value)
{
	put_bytes(buffer, &(uint32_t){ htole32(value) }, sizeof(value));
}

void put_le64(struct buffer *buffer, uint64_t value)
{
	put_bytes(buffer, &(uint64_t){ htole64(value) }, sizeof(value));
}

void put_string(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text ?: "", strlen(text ?: "") + 1);
}

void buffer_free(struct buffer *buffer)
{
	vec_free(&buffer->bytes);
	buffer->failed = false;
}
