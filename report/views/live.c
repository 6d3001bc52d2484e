// SPDX-License-Identifier: GPL-2.0-or-later
/* One screen of --live: the hottest functions among the latest samples. */
#include "report/views/live.h"

#include <inttypes.h>

#include "report/analysis/rows.h"
#include "report/views/view.h"

#define TITLE_LINES 4
#define IMAGE_WIDTH 20

struct screen {
	FILE *out;
	size_t width;
	struct arena strings;
};

static void screen_free(struct screen *screen)
{
	arena_free(&screen->strings);
}

/* Cuts a line at the screen's edge, as one that wrapped would scroll the title away. */
static struct error *write_line(struct screen *screen, const char *line)
{
	TRY_ALLOC(line && (line = screen_fit(&screen->strings, line, screen->width, KEEP_START)));
	fprintf(screen->out, "%s\n", line);
	return NULL;
}

static struct error *write_title(struct screen *screen, const struct profile *profile, uint32_t id)
{
	const struct profile_event *event = &profile->events.items[id];
	struct arena *strings = &screen->strings;
	uint64_t idle = 0;

	vec_for_each(cell, &profile->cells)
		if (cell->event == id && cell->program && cell->program == profile->idle_image)
			idle += cell->cost.weight;
	TRY(write_line(screen,
		       arena_printf(strings, "%s: %" PRIu64 " samples in time:%" PRIu64 "-%" PRIu64,
				    event->name, profile_samples(profile, id, event->total.weight),
				    profile->first_us / 1000, profile->last_us / 1000 + 1)));
	TRY(write_line(screen,
		       arena_printf(strings,
				    "%" PRIu64 " samples lost, %" PRIu64
				    " stacks truncated, %.1f%% idle",
				    health_lost(&profile->health), profile->health.truncated,
				    percent_of(idle, event->total.weight))));
	TRY(write_line(screen, ""));
	return write_line(screen, arena_printf(strings, "%8s %7s %7s  %-*s %s", "samples", "self",
					       "total", IMAGE_WIDTH, "image", "function"));
}

static int compare_rows(const void *left, const void *right, void *column)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	size_t i = *(size_t *)column;

	return COMPARE(b->self[i].weight, a->self[i].weight) ?: COMPARE(a->id, b->id);
}

struct error *live_write_screen(FILE *out, const struct profile *profile,
				const struct request *request, struct screen_size size)
{
	CLEANUP(screen_free) struct screen screen = { .out = out, .width = size.columns };
	CLEANUP(columns_free) struct columns columns = {};
	CLEANUP(rows_free) struct rows rows = { .columns = &columns };
	uint32_t event = profile_first_event(profile);
	uint64_t total = profile->events.items[event].total.weight;
	size_t column = 0;

	TRY(columns_along(&columns, profile, NULL));
	TRY(rows_by_function(&rows, ROWS_INCLUSIVE));
	while (columns.list.items[column].event != event)
		column++;
	vec_sort_with(&rows.top, compare_rows, &column);
	vec_keep(row, &rows.top, !(*row)->is_hidden && (*row)->application != profile->idle_image);
	TRY(write_title(&screen, profile, event));
	for (size_t i = 0; i < rows.top.count && TITLE_LINES + i < size.lines; i++) {
		const struct row *row = rows.top.items[i];
		uint64_t self = row->self[column].weight;

		if ((!self && !request->include_symbols.count) ||
		    !request_reaches(request, self, total))
			break;
		TRY(write_line(
			&screen,
			arena_printf(&screen.strings, "%8" PRIu64 " %6.1f%% %6.1f%%  %-*.*s %s",
				     profile_samples(profile, event, self), percent_of(self, total),
				     percent_of(row->inclusive[column].weight, total), IMAGE_WIDTH,
				     IMAGE_WIDTH, profile_plain_image_name(profile, row->image),
				     row_name(row))));
	}
	return NULL;
}

/* It has no writer: the command draws it again and again. */
const struct view view_live = {
	.name = "--live",
	.needs = { .detail = DETAIL_STACKS,
		   .accepts_no_samples = true,
		   .skips_metric_events = true },
	.options = TAKES_SYMBOLS | TAKES_SELECTION | TAKES_NAMING | TAKES_THRESHOLD,
};
