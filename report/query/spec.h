/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Profile specifications: the words, such as `event:CPU_CYCLES`, that select samples. */
#pragma once

#include "lib/base/words.h"
#include "report/query/dimension.h"

#define SPEC_THROUGH_MAX 7

enum spec_tag {
	SPEC_SESSION,
	SPEC_SESSION_EXCLUDE,
	SPEC_IMAGE,
	SPEC_LIB_IMAGE,
	SPEC_IMAGE_EXCLUDE,
	SPEC_EVENT,
	SPEC_COUNT,
	SPEC_UNIT_MASK,
	SPEC_THROUGH, /* one for each time that it is given */
	SPEC_THROUGH_LAST = SPEC_THROUGH + SPEC_THROUGH_MAX - 1,
	SPEC_NUMBERS, /* this and the next: one tag for each dimension */
	SPEC_NAMES = SPEC_NUMBERS + DIMENSION_COUNT,
	SPEC_TIME = SPEC_NAMES + DIMENSION_COUNT,
	SPEC_PATH, /* words without a tag */
	SPEC_TAG_COUNT,
};

/* Tags are ANDed and the values of one are ORed. Zeroed selects all of the session `current`. */
struct spec {
	const char *archive;  /* or NULL */
	bool has_directories; /* which a later session: does not replace */
	string_list values[SPEC_TAG_COUNT];
};

/* A directory that holds a session or an archive selects it. Strings are kept in `strings`. */
struct error *spec_add_word(struct spec *spec, struct arena *strings, const char *word);
/* Sets *out to a word for the sessions that `word` names, or to NULL. A bare name may be one's. */
struct error *spec_as_sessions(const char *word, struct arena *strings, bool takes_names,
			       const char **out);
/* Appends words that would make the same spec again. */
struct error *spec_list_words(const struct spec *spec, struct arena *strings, string_list *words);
/* A value that matches `name`, and that can be pasted. Free it; NULL when memory runs out. */
char *spec_glob_for(const char *name);
void spec_free(struct spec *spec);

/* Whether it takes its sessions whole. */
bool spec_selects_everything(const struct spec *spec);
bool spec_selects_event(const struct spec *spec, const struct session_event *event);
bool spec_limits(const struct spec *spec, enum dimension_scope scope);
bool spec_selects_along(const struct spec *spec, enum dimension_id id, struct origin origin);
/* Along every dimension of that scope. */
bool spec_selects(const struct spec *spec, enum dimension_scope scope, struct origin origin);

bool spec_selects_all_images(const struct spec *spec);
/* Globs are slow, so an image is matched once, and each sample is judged from the results. */
unsigned int spec_match_image(const struct spec *spec, const char *path);
/*
 * Takes results of spec_match_image() for the program that ran, for the application that the
 * report charges the sample to, and for the image that holds its address.
 */
bool spec_selects_images(unsigned int program, unsigned int charged, unsigned int image);
