// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/table.h"

#include <string.h>

static const char cores[] =
#include "events/cores.inc"
	;

static const char events[] =
#include "events/architected.inc"
#include "events/implementation.inc"
	;

static const char aliases[] =
#include "events/aliases.inc"
	;

static const char metrics[] =
#include "events/metrics.inc"
	;

struct table_row table_start(enum table table)
{
	static const char *const texts[] = {
		[TABLE_CORES] = cores,
		[TABLE_EVENTS] = events,
		[TABLE_ALIASES] = aliases,
		[TABLE_METRICS] = metrics,
	};

	return (struct table_row){ .section = "", .next = texts[table] };
}

bool table_next(struct table_row *row)
{
	while (*row->next) {
		row->key = row->next;
		row->value = strchr(row->key, '\0') + 1;
		row->next = strchr(row->value, '\0') + 1;
		if (row->key[0] != '[')
			return true;
		row->section = row->value;
	}
	return false;
}

bool table_next_in(struct table_row *row, const char *name)
{
	const char *section = row->section;

	/* A section is in one piece, so only its first row has to be searched for. */
	if (*section)
		return table_next(row) && row->section == section;
	while (table_next(row))
		if (!strcmp(row->section, name))
			return true;
	return false;
}

bool next_word(const char **text, char word[WORD_MAX])
{
	size_t length = strcspn(*text, " ");
	size_t kept = MIN(length, WORD_MAX - 1);

	memcpy(word, *text, kept);
	word[kept] = '\0';
	*text += length + strspn(*text + length, " ");
	return length;
}

bool next_line(const char **text, char word[WORD_MAX])
{
	const char *line = *text;
	size_t length = strcspn(line, "\n");

	snprintf(word, WORD_MAX, "%.*s", length < WORD_MAX ? (int)length : 0, line);
	*text = line + length + !!line[length];
	return *line;
}

char name_fold(char c)
{
	if (c >= 'a' && c <= 'z')
		return c - 'a' + 'A';
	return c == '-' ? '_' : c;
}

bool names_equal(const char *a, const char *b)
{
	for (; name_fold(*a) == name_fold(*b); a++, b++)
		if (!*a)
			return true;
	return false;
}

bool words_contain(const char *words, const char *name)
{
	for (char word[WORD_MAX]; next_word(&words, word);)
		if (names_equal(word, name))
			return true;
	return false;
}
