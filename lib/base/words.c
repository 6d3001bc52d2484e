// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/words.h"

#include "lib/base/text.h"

struct error *string_list_split(string_list *list, struct arena *strings, const char *text)
{
	char *item = arena_alloc(strings, strlen(text) + 1);
	char *next = item;

	TRY_ALLOC(item);
	for (;; text++) {
		if (text[0] == '\\' && text[1] == ',') {
			*next++ = *++text;
		} else if (*text && *text != ',') {
			*next++ = *text;
		} else {
			if (next > item)
				TRY_ALLOC(vec_push(list, item));
			if (!*text)
				return NULL;
			item = ++next;
		}
	}
}

struct error *string_list_add_joined(string_list *list, struct arena *strings, const char *prefix,
				     const char *const *items, size_t count)
{
	size_t size = strlen(prefix);

	if (!count)
		return NULL;
	for (size_t i = 0; i < count; i++)
		size += 2 * strlen(items[i]) + 1;

	char *word = arena_alloc(strings, size);

	TRY_ALLOC(word && vec_push(list, word));
	word = stpcpy(word, prefix);
	for (size_t i = 0; i < count; i++) {
		if (i)
			*word++ = ',';
		for (const char *next = items[i]; *next; *word++ = *next++)
			if (*next == ',')
				*word++ = '\\';
	}
	return NULL;
}

bool string_list_has(const string_list *list, const char *text)
{
	vec_for_each(item, list)
		if (!strcmp(*item, text))
			return true;
	return false;
}

bool string_list_has_joined(const string_list *list, const char *text)
{
	for (size_t first = 0; first < list->count; first++) {
		const char *rest = text;

		for (size_t i = first; i < list->count && text_starts_with(rest, list->items[i]);
		     i++) {
			rest += strlen(list->items[i]);
			if (!*rest)
				return true;
			if (*rest++ != ',')
				break;
		}
	}
	return false;
}

struct error *choose(const struct choice *choices, const char *option, const char *name,
		     unsigned int *value)
{
	CLEANUP(arena_free) struct arena strings = {};
	const char *known = "";

	for (const struct choice *choice = choices; choice->name; choice++) {
		if (!strcmp(choice->name, name)) {
			*value = choice->value;
			return NULL;
		}
		known = arena_printf(&strings, "%s%s%s", known, *known ? ", " : "", choice->name);
		TRY_ALLOC(known);
	}
	return error_hint(error_new("unknown %s value \"%s\"", option, name), "choose from %s",
			  known);
}

struct error *choose_flags(const struct choice *choices, const char *option, const char *list,
			   unsigned int *flags)
{
	CLEANUP(arena_free) struct arena strings = {};
	CLEANUP(vec_free) string_list names = {};

	TRY(string_list_split(&names, &strings, list));
	if (!names.count)
		return choose(choices, option, list, flags);
	vec_for_each(name, &names) {
		unsigned int value = 0;

		TRY(choose(choices, option, *name, &value));
		*flags |= value;
	}
	return NULL;
}
