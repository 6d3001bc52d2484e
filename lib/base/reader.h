/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one way to parse untrusted bytes. A read past the end yields zero and sets `overrun`, so a
 * parser reads a whole record and then checks once.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "lib/base/util.h"

struct reader {
	const uint8_t *start, *next, *end;
	bool overrun;
};

static inline struct reader reader_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ?: "";

	return (struct reader){ .start = start, .next = start, .end = start + size };
}

static inline size_t reader_left(const struct reader *r)
{
	return r->end - r->next;
}

static inline size_t reader_offset(const struct reader *r)
{
	return r->next - r->start;
}

static inline void reader_fail(struct reader *r)
{
	r->next = r->end;
	r->overrun = true;
}

/* Steps over `size` bytes and returns them, or NULL if there are fewer. */
static inline const void *read_bytes(struct reader *r, uint64_t size)
{
	if (unlikely(size > reader_left(r))) {
		reader_fail(r);
		return NULL;
	}
	r->next += size;
	return r->next - size;
}

/* A reader over the next `size` bytes. */
static inline struct reader read_slice(struct reader *r, uint64_t size)
{
	const void *bytes = read_bytes(r, size);
	struct reader slice = reader_over(bytes, bytes ? size : 0);

	slice.overrun = !bytes;
	return slice;
}

#define DEFINE_READ(name, type, convert) \
	static inline type name(struct reader *r) \
	{ \
		type value = 0; \
		if (likely(reader_left(r) >= sizeof(value))) \
			memcpy(&value, r->next, sizeof(value)); \
		read_bytes(r, sizeof(value)); \
		return convert(value); \
	}
DEFINE_READ(read_u8, uint8_t, )
DEFINE_READ(read_le16, uint16_t, le16toh)
DEFINE_READ(read_le32, uint32_t, le32toh)
DEFINE_READ(read_le64, uint64_t, le64toh)
#undef DEFINE_READ

/* Unsigned LEB128. */
static inline uint64_t read_varint(struct reader *r)
{
	uint64_t value = 0;

	if (likely(r->next < r->end && *r->next < 0x80))
		return *r->next++;
	for (unsigned int shift = 0; shift < 64 && r->next < r->end; shift += 7) {
		uint8_t byte = *r->next++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	reader_fail(r);
	return 0;
}

/* A signed number, zigzag-coded: 0, -1, 1, -2... */
static inline int64_t read_zigzag(struct reader *r)
{
	uint64_t value = read_varint(r);

	return value >> 1 ^ -(value & 1);
}

/* A NUL-terminated string, in place. "" if it does not end. */
static inline const char *read_string(struct reader *r)
{
	const char *text = (const char *)r->next;

	return read_bytes(r, strnlen(text, reader_left(r)) + 1) ?: "";
}
