// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/perf/translation.h"

#include "cli/shell/command.h"
#include "events/range_list.h"
#include "lib/base/text.h"

#define MAX_CPU 4095

struct error *translation_add(struct translation *translation, const char *format, ...)
{
	string_list *words = &translation->words;
	AUTO(free) char *word = FORMAT_ARGUMENTS(format);

	TRY_ALLOC(word && vec_reserve(words, words->count + 3));
	if (!words->count)
		words->items[words->count++] = command_name;
	TRY_ALLOC(words->items[words->count] = arena_strdup(&translation->strings, word));
	words->items[++words->count] = NULL;
	return NULL;
}

struct error *translation_add_command(struct translation *translation, const char *const *command)
{
	TRY(translation_add(translation, "--"));
	while (*command)
		TRY(translation_add(translation, "%s", *command++));
	return NULL;
}

struct error *translation_add_cpus(struct translation *translation, const char *list)
{
	const char *spec = "cpu:";
	uint64_t last;

	if (!range_list_last(list, 10, &last) || last > MAX_CPU)
		return error_hint(error_new("invalid list of CPUs: %s", list),
				  "give numbers, as in 0,2-3");
	for (unsigned int cpu = 0; cpu <= last; cpu++)
		if (range_list_contains(list, 10, cpu))
			TRY_ALLOC(spec = arena_printf(&translation->strings, "%s%u%s", spec, cpu,
						      cpu < last ? "," : ""));
	return translation_add(translation, "%s", spec);
}

struct error *translation_add_foreign(struct translation *translation,
				      const struct missing_flag *missing, const char *word)
{
	TRY(refuse_missing_flag(missing, word));
	/* The same letter means different things to perf and to OProfile. */
	if (!text_starts_with(word, "--"))
		return error_hint(error_new("%s: unknown option", word), "see %s --help",
				  command_name);
	return translation_add(translation, "%s", word);
}

void translation_free(struct translation *translation)
{
	vec_free(&translation->words);
	arena_free(&translation->strings);
}

struct error *refuse_missing_flag(const struct missing_flag *missing, const char *word)
{
	size_t length = text_starts_with(word, "--") ? strcspn(word, "=") : strnlen(word, 2);

	for (; missing->spellings; missing++)
		for (const char *next = missing->spellings; *next; next += *next == ' ') {
			size_t size = strcspn(next, " ");

			if (size == length && !strncmp(next, word, size))
				return error_hint(error_new("perf's option %.*s is not supported",
							    (int)length, word),
						  "%s", missing->remedy);
			next += size;
		}
	return NULL;
}
