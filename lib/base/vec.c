// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/vec.h"

/* Copied in and out of the caller's array, whose type is another one. */
typedef VEC(char) any_vec;

bool vec_grow(void *vec, size_t item_size, size_t capacity)
{
	any_vec any;

	memcpy(&any, vec, sizeof(any));
	any.capacity = MAX(capacity, any.capacity + any.capacity / 2 + 4);
	any.items = reallocarray(any.items, any.capacity, item_size);
	if (!any.items)
		return false;
	memcpy(vec, &any, sizeof(any));
	return true;
}

void vec_free(void *vec)
{
	any_vec any;

	memcpy(&any, vec, sizeof(any));
	free(any.items);
	memset(vec, 0, sizeof(any));
}

bool vec_resize_items(void *vec, size_t item_size, size_t count)
{
	any_vec any;

	memcpy(&any, vec, sizeof(any));
	if (count > any.capacity && !vec_grow(&any, item_size, count))
		return false;
	if (count > any.count)
		memset(any.items + any.count * item_size, 0, (count - any.count) * item_size);
	any.count = count;
	memcpy(vec, &any, sizeof(any));
	return true;
}

typedef uint32_t __attribute__((may_alias)) item_word;

/* Moves the items in the order of the byte at `offset` in each. */
static void distribute(item_word *to, const item_word *from, size_t count, size_t words,
		       size_t offset)
{
	const item_word *end = from + count * words;
	size_t places[UINT8_MAX + 1] = { 0 }, sum = 0;

	for (const item_word *item = from; item < end; item += words)
		places[((const uint8_t *)item)[offset]] += words;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		sum += places[i];
		places[i] = sum - places[i];
	}
	for (const item_word *item = from; item < end; item += words) {
		size_t *place = &places[((const uint8_t *)item)[offset]];

		for (size_t i = 0; i < words; i++)
			to[*place + i] = item[i];
		*place += words;
	}
}

bool radix_sort(void *items, size_t count, size_t item_size, size_t key_offset)
{
	uint64_t in_any = 0, in_all = UINT64_MAX, key;

	if (count < 2)
		return true;

	item_word *spare = reallocarray(NULL, count, item_size), *from = items, *to = spare;

	if (!spare)
		return false;
	for (size_t i = 0; i < count; i++) {
		memcpy(&key, (char *)items + i * item_size + key_offset, sizeof(key));
		in_any |= key;
		in_all &= key;
	}
	for (size_t byte = 0; byte < sizeof(key); byte++) {
		size_t offset = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? byte : 7 - byte;
		item_word *sorted = to;

		if (!(uint8_t)((in_any ^ in_all) >> 8 * byte))
			continue;
		distribute(to, from, count, item_size / sizeof(item_word), key_offset + offset);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	free(spare);
	return true;
}
