// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/range_list.h"

#include <ctype.h>

static bool parse_number(const char **text, int base, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, base);
	if (end == *text)
		return false;
	*text = end;
	return true;
}

bool range_list_next(const char **list, int base, uint64_t *first, uint64_t *last)
{
	const char *text = *list;

	if (!parse_number(&text, base, first))
		return false;
	*last = *first;
	if (*text == '-') {
		text++;
		if (!parse_number(&text, base, last) || *last < *first)
			return false;
	}
	if (*text && (*text++ != ',' || !*text))
		return false;
	*list = text;
	return true;
}

bool range_list_contains(const char *list, int base, uint64_t number)
{
	for (uint64_t first, last; range_list_next(&list, base, &first, &last);)
		if (first <= number && number <= last)
			return true;
	return false;
}

bool range_list_last(const char *list, int base, uint64_t *last)
{
	*last = 0;
	do {
		uint64_t from, to;

		if (!range_list_next(&list, base, &from, &to))
			return false;
		*last = MAX(*last, to);
	} while (*list);
	return true;
}
