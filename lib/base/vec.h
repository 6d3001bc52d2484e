/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A growable array. A zeroed one is empty; growing it moves its items. */
#pragma once

#include <string.h>

#include "lib/base/util.h"

#define VEC(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

typedef VEC(const char *) string_list;

bool vec_grow(void *vec, size_t item_size, size_t capacity);
/* Frees the array, not what its items point to, and leaves it empty. */
void vec_free(void *vec);

/* These three yield false when memory runs out, and then change nothing. */
#define vec_reserve(vec, wanted) \
	(likely((vec)->capacity >= (wanted)) || vec_grow(vec, sizeof(*(vec)->items), wanted))
#define vec_push(vec, ...) \
	(vec_reserve(vec, (vec)->count + 1) && \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))
/* New items are zeroed. */
#define vec_resize(vec, new_count) vec_resize_items(vec, sizeof(*(vec)->items), new_count)
bool vec_resize_items(void *vec, size_t item_size, size_t count);

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares `item`, a pointer to each item in turn. */
#define vec_for_each(item, vec) \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

/* Keeps, in their order, the items for which the condition holds. `item` points to each in turn. */
#define vec_keep(item, vec, ...) \
	do { \
		size_t kept_ = 0; \
		vec_for_each(item, vec) \
			if (__VA_ARGS__) \
				(vec)->items[kept_++] = *item; \
		(vec)->count = kept_; \
	} while (0)

#define vec_sort_with(vec, compare, context) \
	((vec)->count ? qsort_r((vec)->items, (vec)->count, sizeof(*(vec)->items), compare, \
				(void *)(context)) : \
			(void)0)
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* Sorts by a uint64_t member, stably and in linear time. False when memory runs out. */
#define vec_sort_by(vec, member) \
	radix_sort((vec)->items, (vec)->count, sizeof(*(vec)->items), \
		   offsetof(typeof(*(vec)->items), member))
bool radix_sort(void *items, size_t count, size_t item_size, size_t key_offset);

/* In an array sorted by `member`: the number of items whose `member` is at most `key`. */
#define vec_upper_bound(vec, member, key) \
	({ \
		size_t low_ = 0, high_ = (vec)->count; \
		while (low_ < high_) { \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((vec)->items[middle_].member <= (key)) \
				low_ = middle_ + 1; \
			else \
				high_ = middle_; \
		} \
		low_; \
	})
