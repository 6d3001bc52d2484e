// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "lib/base/text.h"

static void flush_padding(struct text_line *line)
{
	for (; line->padding; line->padding--)
		putc_unlocked(' ', line->out);
}

char *text_format_number(char *end, uint64_t number, int digits)
{
	for (; number || digits > 0; number /= 10, digits--)
		*--end = '0' + number % 10;
	return end;
}

static void pad(struct text_line *line, size_t width, size_t used)
{
	line->padding = used < width ? width - used : 1;
}

void text_cell_ending(struct text_line *line, size_t width, const char *text, const char *suffix)
{
	size_t used = 0;

	if (!*text) {
		line->padding += width;
		return;
	}
	flush_padding(line);
	while (text[used] >= ' ' && text[used] <= '~')
		putc_unlocked(text[used++], line->out);
	if (text[used])
		used += text_print_safely(line->out, text + used);
	pad(line, width, used + (suffix ? text_print_safely(line->out, suffix) : 0));
}

void text_cell_printf(struct text_line *line, size_t width, const char *format, ...)
{
	va_list arguments;

	flush_padding(line);
	va_start(arguments, format);
	pad(line, width, vfprintf(line->out, format, arguments));
	va_end(arguments);
}

void text_cell_number(struct text_line *line, size_t width, uint64_t number)
{
	char text[24] = "";

	text_cell(line, width, text_format_number(text + sizeof(text) - 1, number, 1));
}

void text_cell_location(struct text_line *line, struct source_line source, bool has_full_path)
{
	if (!source.file) {
		text_cell(line, WIDTH_LOCATION, "(no location information)");
		return;
	}
	flush_padding(line);

	size_t used = text_print_safely(line->out,
					has_full_path ? source.file : text_base_name(source.file));

	pad(line, WIDTH_LOCATION, used + fprintf(line->out, ":%u", source.line));
}

void text_end_line(struct text_line *line)
{
	fputc_unlocked('\n', line->out);
	line->padding = 0;
}

struct percent_text text_percent(uint64_t part, uint64_t whole)
{
	struct percent_text result = { "      0" };
	double percent = percent_of(part, whole);

	if (part && part == whole) {
		result = (struct percent_text){ "100.000" };
	} else if (percent >= 99.99995) {
		snprintf(result.text, sizeof(result.text), "%7.3f", percent);
	} else if (percent > 0.001) {
		uint32_t units = lrint(percent * 10000);

		text_format_number(result.text + 7, units % 10000, 4)[-1] = '.';
		text_format_number(result.text + 2, units / 10000, 1);
	} else if (percent > 0) {
		snprintf(result.text, sizeof(result.text), "%7.1e", percent);
	}
	return result;
}

struct percent_text text_change(double percent)
{
	struct percent_text result = { "      0" };

	if (fabs(percent) >= 99.99995)
		snprintf(result.text, sizeof(result.text), "%+7.3f", percent);
	else if (fabs(percent) > 0.001)
		snprintf(result.text, sizeof(result.text), "%+7.4f", percent);
	else if (fabs(percent) > 1e-9) /* equal shares of different totals differ by rounding */
		snprintf(result.text, sizeof(result.text), "%+7.1e", percent);
	return result;
}

bool text_is_timer_mode(const struct columns *columns)
{
	return columns->event_count == 1 && column_event(columns, 0)->unit == UNIT_NANOSECONDS;
}

static void write_cpu(FILE *out, const struct columns *columns)
{
	const char *separator = "";
	uint32_t khz = 0;

	fputs(text_is_timer_mode(columns) ? "CPU: CPU with timer interrupt" : "CPU: ", out);
	vec_for_each(type, &columns->profile->core_types) {
		if (!type->is_selected)
			continue;
		khz = MAX(khz, type->khz);
		if (text_is_timer_mode(columns))
			continue;
		fputs(separator, out);
		text_print_safely(out, type->display_name);
		separator = " + ";
	}
	if (khz)
		fprintf(out, ", speed %g MHz (estimated)", khz / 1000.0);
	fputc('\n', out);
}

static void write_event(FILE *out, const struct profile_event *event)
{
	fputs("Counted ", out);
	text_print_safely(out, event->name);
	fputs(" events (", out);
	text_print_safely(out, event->description);
	fprintf(out, ") with a unit mask of 0x00 (No unit mask) count %" PRIu64 "\n", event->count);
}

void text_write_header(FILE *out, const struct columns *columns, const char *prefix)
{
	fputs(prefix, out);
	write_cpu(out, columns);
	for (size_t i = 0; i < columns->event_count; i++) {
		fputs(prefix, out);
		if (text_is_timer_mode(columns))
			fputs("Profiling through timer interrupt\n", out);
		else
			write_event(out, column_event(columns, i));
	}
	for (size_t i = 0; columns->axis && i < columns->list.count; i += columns->event_count) {
		fprintf(out, "%s%s", prefix, columns->axis->introduction);
		text_print_safely(out, columns->list.items[i].label);
		fputc('\n', out);
	}
}
