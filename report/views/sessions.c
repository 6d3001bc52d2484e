// SPDX-License-Identifier: GPL-2.0-or-later
/* --sessions: the sessions that session: can name, newest first, as text or CSV. */
#include "lib/base/text.h"
#include "report/formats/csv.h"
#include "report/views/writers.h"

struct label {
	char text[32];
};

static struct label date_of(const struct session_summary *summary)
{
	struct label label = {};

	strftime(label.text, sizeof(label.text), "%Y-%m-%d %H:%M:%S", &summary->date);
	return label;
}

static struct label size_of(const struct session_summary *summary)
{
	static const char *const units[] = { "KiB", "MiB", "GiB" };
	double size = (double)summary->contents.size / 1024;
	struct label label;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	snprintf(label.text, sizeof(label.text), "%.1f %s", size, units[unit]);
	return label;
}

struct error *write_sessions_text(const struct report *report)
{
	FILE *out = report->out;
	int width = strlen("session");

	vec_for_each(session, &report->catalog->sessions)
		width = MAX(width, (int)strlen(session->name));
	if (!report->layout->no_header)
		fprintf(out, "%-*s  %-19s  %10s  command\n", width, "session", "date", "size");
	vec_for_each(session, &report->catalog->sessions) {
		int written = (int)text_print_safely(out, session->name);

		fprintf(out, "%*s  %-19s  %10s  ", MAX(width - written, 0), "",
			date_of(&session->summary).text, size_of(&session->summary).text);
		text_print_safely(out, session->summary.command ?: "-");
		fputc('\n', out);
	}
	return NULL;
}

struct error *write_sessions_csv(const struct report *report)
{
	struct csv csv = { .out = report->out };

	if (!report->layout->no_header) {
		csv_printf(&csv, "session,date,bytes,command");
		csv_end_line(&csv);
	}
	vec_for_each(session, &report->catalog->sessions) {
		csv_text(&csv, session->name);
		csv_printf(&csv, "%s", date_of(&session->summary).text);
		csv_number(&csv, session->summary.contents.size);
		csv_text(&csv, session->summary.command ?: "");
		csv_end_line(&csv);
	}
	return NULL;
}
