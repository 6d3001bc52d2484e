// SPDX-License-Identifier: GPL-2.0-or-later
/* The nearest names to a misspelt one. */
#include "events/names.h"
#include "events/table.h"

#define SUGGESTIONS 3

struct suggestions {
	const char *wanted;
	size_t count;
	struct {
		char name[WORD_MAX];
		size_t distance;
	} best[SUGGESTIONS + 1]; /* nearest first; the last is room to insert */
};

size_t names_distance(const char *a, const char *b)
{
	size_t length = strlen(b), row[WORD_MAX];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (name_fold(*a) != name_fold(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static void consider(struct suggestions *list, const char *name)
{
	if (strlen(name) >= WORD_MAX)
		return;

	size_t distance = names_distance(list->wanted, name);
	size_t limit = MAX(2, strlen(list->wanted) / 3);

	/* A name that merely holds what was typed is worth a mention too, after the near ones. */
	if (distance > limit && (strlen(list->wanted) < 4 || !strcasestr(name, list->wanted)))
		return;
	for (size_t i = 0; i < list->count; i++)
		if (names_equal(list->best[i].name, name))
			return;

	size_t at = list->count;

	for (; at && list->best[at - 1].distance > distance; at--)
		list->best[at] = list->best[at - 1];
	snprintf(list->best[at].name, WORD_MAX, "%s", name);
	list->best[at].distance = distance;
	list->count = MIN(list->count + 1, SUGGESTIONS);
}

/* `catalog` is NULL without a PMU, where the right spelling then tells what is missing. */
static void consider_aliases(struct suggestions *list, const struct catalog *catalog)
{
	table_for_each(row, TABLE_ALIASES) {
		const char *rest = row.value;

		if (catalog && !alias_resolve(catalog, row.key))
			continue;
		consider(list, row.key);
		for (char word[WORD_MAX]; next_word(&rest, word) && word[0] != '>';)
			consider(list, word);
	}
}

static void consider_catalog(struct suggestions *list, const struct catalog *catalog)
{
	vec_for_each(entry, &catalog->entries) {
		if (entry->documented)
			consider(list, entry->name);
	}
	consider_aliases(list, catalog);
}

static void consider_software(struct suggestions *list)
{
	for (size_t i = 0; i < SOFTWARE_EVENT_COUNT; i++)
		consider(list, software_events[i].name);
	for (size_t i = 0; i < SOFTWARE_EVENT_COUNT && !list->count; i++) {
		const char *rest = software_events[i].aliases;

		/* Two letters are near to every short word. */
		for (char word[WORD_MAX]; next_word(&rest, word);)
			if (strlen(word) > 2)
				consider(list, word);
	}
}

static void write_suggestions(const struct suggestions *list, char *text, size_t size)
{
	text[0] = '\0';
	for (size_t i = 0; i < list->count; i++) {
		size_t used = strlen(text);
		const char *separator = i + 1 == list->count ? " or " : ", ";

		snprintf(text + used, size - used, "%s%s", i ? separator : "", list->best[i].name);
	}
}

struct error *names_suggest(const struct machine *machine, const char *name, char *text,
			    size_t size)
{
	struct suggestions list = { .wanted = name };

	consider_software(&list);
	for (uint32_t i = 0; i < machine->core_type_count; i++) {
		const struct catalog *catalog;

		if (!machine->core_types[i].has_pmu)
			continue;
		TRY(catalog_of(machine, i, &catalog));
		consider_catalog(&list, catalog);
	}
	if (!list.count && !machine_has_pmu(machine))
		consider_aliases(&list, NULL);
	write_suggestions(&list, text, size);
	return NULL;
}

void names_suggest_among(const char *lines, const char *name, char *text, size_t size)
{
	struct suggestions list = { .wanted = name };

	for (char listed[WORD_MAX]; next_line(&lines, listed);)
		consider(&list, listed);
	write_suggestions(&list, text, size);
}
