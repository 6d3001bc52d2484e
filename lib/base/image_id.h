/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tells one build of a binary from every other. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "lib/base/util.h"

#define IMAGE_ID_MAX 32

struct image_id {
	bool is_code_hash; /* there is no build ID: a hash of the code, which survives strip */
	uint8_t size;
	uint8_t bytes[IMAGE_ID_MAX];
};

static inline bool image_id_equal(const struct image_id *a, const struct image_id *b)
{
	return a->is_code_hash == b->is_code_hash && a->size == b->size &&
	       !memcmp(a->bytes, b->bytes, a->size);
}

struct image_id_text {
	char hex[2 * IMAGE_ID_MAX + 1];
};

static inline struct image_id_text image_id_text(const struct image_id *id)
{
	struct image_id_text text = {};

	for (size_t i = 0; i < id->size; i++)
		snprintf(text.hex + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}
