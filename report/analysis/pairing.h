/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what is the same in two profiles, although a program was rebuilt between them. */
#pragma once

#include "report/model/profile.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

enum pairing_rule {
	PAIR_BY_NAME, /* as OProfile does: by the image's name and the function's */
	/*
	 * Also a program under a new name, and the compiler's copies of a function (f.part.0,
	 * f.isra.0) with the function itself. Code without names moves when it is rebuilt, so
	 * where an image has several builds all such code in it has one key.
	 */
	PAIR_ACROSS_BUILDS,
};

/* Images or functions that are the same, on one side or both, have the same key, from 1 up. */
struct pairing {
	const struct profile *profiles[SIDE_COUNT];
	id_list image_keys[SIDE_COUNT], function_keys[SIDE_COUNT]; /* by id */
	VEC(const char *) function_names;			   /* by key */
	VEC(uint8_t) function_lists; /* by key: request_lists() of its name and all its parts */
	struct intern_table images, functions;
	struct buffer scratch;
};

/* `notifier` hears of images that pair under different names. Free it also after a failure. */
struct error *pairing_make(struct pairing *pairing, const struct profile *old,
			   const struct profile *new, enum pairing_rule rule,
			   const struct request *request, const struct notifier *notifier);
void pairing_free(struct pairing *pairing);
/* The first function of a side that has each key, and that has the key of each of its functions. */
struct error *pairing_list_aliases(const struct pairing *pairing, enum side side, id_list *by_key,
				   id_list *by_function);

/* A row of several functions is shown whole or not at all, and on both sides or neither. */
static inline bool pairing_hides(const struct pairing *pairing, const struct request *request,
				 uint32_t key)
{
	return request_hides(request, pairing->function_lists.items[key]);
}
