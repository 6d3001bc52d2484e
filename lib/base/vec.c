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
