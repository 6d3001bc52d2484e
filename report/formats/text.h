/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pieces of OProfile's text layouts. Names are written so that they cannot act on a terminal.
 */
#pragma once

#include "report/analysis/columns.h"

enum {
	WIDTH_NUMBER = 9, /* addresses, samples and percentages */
	WIDTH_LOCATION = 28,
	WIDTH_IMAGE = 25,
};

#define INLINED_TAG "(inlined)"

/* Left-aligned cells. Padding waits for the next cell, so that no line ends in spaces. */
struct text_line {
	FILE *out;
	size_t padding;
};

/* A cell that fills its width, as any does with width 0, is followed by one space. */
void text_cell_ending(struct text_line *line, size_t width, const char *text, const char *suffix);

static inline void text_cell(struct text_line *line, size_t width, const char *text)
{
	text_cell_ending(line, width, text, NULL);
}

void text_cell_printf(struct text_line *line, size_t width, const char *format, ...) PRINTF(3, 4);
void text_cell_number(struct text_line *line, size_t width, uint64_t number);
void text_cell_location(struct text_line *line, struct source_line source, bool has_full_path);
void text_end_line(struct text_line *line);

/* Writes at least `digits` of them, backwards from `end`. printf() would take most of our time. */
char *text_format_number(char *end, uint64_t number, int digits);

struct percent_text {
	char text[24];
};

/* Always 7 wide: "52.2124", " 0.0739", "4.2e-04", "100.000", "      0". */
struct percent_text text_percent(uint64_t part, uint64_t whole);

/* The same with a sign, which may make it 8 wide. */
struct percent_text text_change(double percent);

/* The CPU, the events, and the CPU or task of each column. `prefix` starts each line. */
void text_write_header(FILE *out, const struct columns *columns, const char *prefix);
/* The table has no event but TIMER, which OProfile's layouts tell apart. */
bool text_is_timer_mode(const struct columns *columns);
