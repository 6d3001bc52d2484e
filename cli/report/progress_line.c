// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/progress_line.h"

#include <string.h>

#define FIRST_DELAY (400 * NSEC_PER_MSEC)
#define REDRAW_INTERVAL (100 * NSEC_PER_MSEC)

static uint64_t started_at, drawn_at;
static const char *drawn_task;

void progress_line_clear(void)
{
	if (drawn_task)
		fputs("\r\033[K", stderr);
	drawn_task = NULL;
}

static void update(const char *task, uint64_t done, uint64_t total)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	pid_t foreground;

	if (!task) {
		progress_line_clear();
		return;
	}
	if (now - started_at < FIRST_DELAY ||
	    (task == drawn_task && now - drawn_at < REDRAW_INTERVAL))
		return;
	foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	if (total)
		fprintf(stderr, "\r%s: %.0f%%\033[K", task, 100.0 * MIN(done, total) / total);
	else
		fprintf(stderr, "\r%s...\033[K", task);
	drawn_task = task;
	drawn_at = now;
}

const struct progress *progress_line_start(void)
{
	static const struct progress line = { update };
	const char *terminal = getenv("TERM");

	started_at = clock_ns(CLOCK_MONOTONIC);
	return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")) ? &line : NULL;
}
