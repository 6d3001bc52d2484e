/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The data files in events/tables, as they are built into the program. Their text is static. */
#pragma once

#include "lib/base/util.h"

enum table {
	TABLE_CORES,
	TABLE_EVENTS, /* architected.txt and implementation.txt */
	TABLE_ALIASES,
	TABLE_METRICS,
};

/* A line: its first word, and the rest. */
struct table_row {
	const char *section, *key, *value;
	const char *next;
};

/* The position before the first row. */
struct table_row table_start(enum table table);
bool table_next(struct table_row *row);

/* Declares `row`. */
#define table_for_each(row, table) \
	for (struct table_row row = table_start(table); table_next(&row);)

/* Steps to the next row of the section `name`. */
bool table_next_in(struct table_row *row, const char *name);

#define table_for_each_in(row, table, section) \
	for (struct table_row row = table_start(table); table_next_in(&row, section);)

#define WORD_MAX 64

/* Copies the next word of `*text`, and steps over it. False if there is none. */
bool next_word(const char **text, char word[WORD_MAX]);
/* The same for a line. One that is too long for a word is given as "". */
bool next_line(const char **text, char word[WORD_MAX]);
/* Letter case does not matter in a name, and "-" equals "_". */
char name_fold(char c);
bool names_equal(const char *a, const char *b);
bool words_contain(const char *words, const char *name);
