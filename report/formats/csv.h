/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CSV as RFC 4180 quotes it, with one record on each line, for spreadsheets and scripts. */
#pragma once

#include "lib/base/util.h"

struct csv {
	FILE *out;
	bool has_fields; /* on this line */
};

/*
 * For names. One that a spreadsheet would take for a formula gets a ' before it, and bytes that
 * are not printable become \xNN.
 */
void csv_text(struct csv *csv, const char *text);
void csv_number(struct csv *csv, uint64_t number);
/* For figures and titles of our own: nothing is quoted, so commas separate several fields. */
void csv_printf(struct csv *csv, const char *format, ...) PRINTF(2, 3);
void csv_end_line(struct csv *csv);
