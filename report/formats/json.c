// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/json.h"

#include <inttypes.h>
#include <stdarg.h>

#include "lib/base/text.h"
#include "report/formats/text.h"

#define LINE_DEPTH 2 /* values down to this depth start a line */

/* Of a well-formed character of at most three bytes, as all that are not printable are. */
static unsigned int code_point(const char *text, size_t length)
{
	unsigned int code = (unsigned char)*text & (length == 1 ? 0x7f : 0x7f >> length);

	for (size_t i = 1; i < length; i++)
		code = code << 6 | (text[i] & 0x3f);
	return code;
}

/* Returns the bytes that it took. */
static size_t write_character(const struct json *json, const char *text)
{
	size_t length = text_printable_length(text);

	if (length && *text != '<') {
		if (*text == '"' || *text == '\\')
			fputc_unlocked('\\', json->out);
		fwrite_unlocked(text, 1, length, json->out);
		return length;
	}
	if (!json->is_for_display)
		length = text_utf8_length(text);
	if (length)
		fprintf(json->out, "\\u%04x", code_point(text, length));
	else
		fprintf(json->out, "\\\\x%02x", (unsigned char)*text);
	return MAX(length, 1);
}

static void write_string(const struct json *json, const char *text)
{
	fputc_unlocked('"', json->out);
	while (*text) {
		if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\' && *text != '<')
			fputc_unlocked(*text++, json->out);
		else
			text += write_character(json, text);
	}
	fputc_unlocked('"', json->out);
}

static void start_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		fputc_unlocked(',', json->out);
	if (json->depth && json->depth <= LINE_DEPTH)
		fprintf(json->out, "\n%*s", (int)json->depth, "");
	if (key) {
		write_string(json, key);
		fputc_unlocked(':', json->out);
	}
	json->needs_comma = true;
}

static void open_container(struct json *json, const char *key, char bracket)
{
	start_value(json, key);
	fputc_unlocked(bracket, json->out);
	json->needs_comma = false;
	json->depth++;
}

static void close_container(struct json *json, char bracket)
{
	fputc_unlocked(bracket, json->out);
	json->needs_comma = true;
	if (!--json->depth)
		fputc_unlocked('\n', json->out);
}

void json_open_object(struct json *json, const char *key)
{
	open_container(json, key, '{');
}

void json_close_object(struct json *json)
{
	close_container(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
	open_container(json, key, '[');
}

void json_close_array(struct json *json)
{
	close_container(json, ']');
}

void json_text(struct json *json, const char *key, const char *text)
{
	if (!text) {
		json_printf(json, key, "null");
		return;
	}
	start_value(json, key);
	write_string(json, text);
}

void json_number(struct json *json, const char *key, uint64_t number)
{
	char text[24] = "";

	start_value(json, key);
	fputs_unlocked(text_format_number(text + sizeof(text) - 1, number, 1), json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_printf(json, key, "%s", value ? "true" : "false");
}

void json_time(struct json *json, const char *key, uint64_t time_us)
{
	json_printf(json, key, "%.15g", time_us / 1e3);
}

void json_address(struct json *json, const char *key, uint64_t address)
{
	json_printf(json, key, "\"0x%" PRIx64 "\"", address);
}

void json_index(struct json *json, const char *key, uint32_t id)
{
	if (id)
		json_number(json, key, id - 1);
	else
		json_text(json, key, NULL);
}

void json_printf(struct json *json, const char *key, const char *format, ...)
{
	va_list arguments;

	start_value(json, key);
	va_start(arguments, format);
	vfprintf(json->out, format, arguments);
	va_end(arguments);
}
