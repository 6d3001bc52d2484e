// SPDX-License-Identifier: GPL-2.0-or-later
/* --sessions: the sessions that session: can name, newest first. */
#include "report/load/catalog.h"
#include "report/views/view.h"

static void write_row(struct table *table, const struct catalog_entry *session)
{
	static const char *const units[] = { "KiB", "MiB", "GiB" };
	double size = (double)session->summary.contents.size / 1024;
	char date[32], rounded[32];
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	snprintf(rounded, sizeof(rounded), "%6.1f %s", size, units[unit]);
	strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S", &session->summary.date);
	table_text(table, session->name);
	table_text(table, date);
	table_count(table, session->summary.contents.size);
	table_text(table, rounded);
	table_text(table, session->summary.command);
}

static struct error *write_table(const struct report *report, struct table *table)
{
	CLEANUP(catalog_free) struct catalog catalog = {};
	size_t width = strlen("session");

	TRY(catalog_load(report->request, &catalog));
	vec_for_each(session, &catalog.sessions)
		width = MAX(width, strlen(session->name));

	const struct table_column columns[] = {
		{ "session", "session", .width = width + 2 },
		{ "date", "date", .width = 21 },
		{ .key = "bytes" },
		{ NULL, "      size", .width = 12 },
		{ "command", "command", .blank = "-" },
	};

	table_begin(table, columns, ARRAY_SIZE(columns));
	vec_for_each(session, &catalog.sessions)
		write_row(table, session);
	return NULL;
}

const struct view view_sessions = {
	.name = "--sessions",
	.help = "list the recorded sessions, with their date, size and command",
	.input = INPUT_NONE,
	.options = TAKES_NO_HEADER,
	.write_table = write_table,
};
