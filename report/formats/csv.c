// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/csv.h"

#include <inttypes.h>
#include <stdarg.h>

#include "lib/base/text.h"

static void start_field(struct csv *csv)
{
	if (csv->has_fields)
		fputc(',', csv->out);
	csv->has_fields = true;
}

void csv_text(struct csv *csv, const char *text)
{
	char first = text[strspn(text, " ")];
	/* Spreadsheets in many locales split at semicolons too. */
	bool is_quoted = strpbrk(text, ",\";");

	start_field(csv);
	if (is_quoted)
		fputc('"', csv->out);
	if (first && strchr("=+-@", first))
		fputc('\'', csv->out);
	while (*text) {
		size_t length = text_printable_length(text);

		if (*text == '"')
			fputc('"', csv->out);
		if (length)
			fwrite(text, 1, length, csv->out);
		else
			fprintf(csv->out, "\\x%02x", (unsigned char)*text);
		text += MAX(length, 1);
	}
	if (is_quoted)
		fputc('"', csv->out);
}

void csv_number(struct csv *csv, uint64_t number)
{
	csv_printf(csv, "%" PRIu64, number);
}

void csv_printf(struct csv *csv, const char *format, ...)
{
	va_list arguments;

	start_field(csv);
	va_start(arguments, format);
	vfprintf(csv->out, format, arguments);
	va_end(arguments);
}

void csv_end_line(struct csv *csv)
{
	fputc('\n', csv->out);
	csv->has_fields = false;
}
