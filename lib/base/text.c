// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"

#include <errno.h>

char *text_printf(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool text_to_u64(const char *text, int base, uint64_t *value)
{
	char *end;

	if (!*text || !strchr("0123456789abcdefABCDEF", *text))
		return false;
	errno = 0;
	uint64_t number = strtoull(text, &end, base);

	if (errno || *end)
		return false;
	*value = number;
	return true;
}

static size_t decode_utf8(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return bytes[0] != 0;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return length;
}

size_t text_utf8_length(const char *text)
{
	uint32_t code;

	return decode_utf8(text, &code);
}

size_t text_printable_length(const char *text)
{
	uint32_t code;
	size_t length = decode_utf8(text, &code);
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return control || layout || code == 0xfffe || code == 0xffff ? 0 : length;
}

size_t text_print_safely(FILE *out, const char *text)
{
	size_t characters = 0;

	while (*text) {
		const char *run = text;

		for (size_t length; (length = text_printable_length(text)); text += length)
			characters++;
		fwrite(run, 1, text - run, out);
		if (*text)
			characters += fprintf(out, "\\x%02x", (uint8_t)*text++);
	}
	return characters;
}

static size_t plain_length(const char *text, const char *also)
{
	return strchr(also, *text) ? 0 : text_printable_length(text);
}

const char *text_escape(struct arena *strings, const char *text, const char *also)
{
	const char *end = text;

	while (plain_length(end, also))
		end += plain_length(end, also);
	if (!*end)
		return text;

	char *escaped = arena_alloc(strings, strlen(text) * strlen("\\xff") + 1), *next = escaped;

	for (size_t length; next && *text; text += MAX(length, 1)) {
		length = plain_length(text, also);
		next = length ? mempcpy(next, text, length) :
				next + sprintf(next, "\\x%02x", (unsigned char)*text);
	}
	return escaped;
}

char *text_quote_for_shell(const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789/._-+=:,@%";

	if (*word && !word[strspn(word, plain)])
		return strdup(word);

	char *quoted = malloc(strlen(word) * strlen("'$'\\xff''") + sizeof("''")), *end = quoted;

	if (!quoted)
		return NULL;
	*end++ = '\'';
	for (size_t length; *word; word += MAX(length, 1)) {
		length = text_printable_length(word);
		if (*word == '\'')
			end = stpcpy(end, "'\\''");
		else if (length)
			end = mempcpy(end, word, length);
		else
			end += sprintf(end, "'$'\\x%02x''", (unsigned char)*word);
	}
	strcpy(end, "'");
	return quoted;
}
