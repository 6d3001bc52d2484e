// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/opreport_live.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "report/load/load.h"
#include "report/views/live.h"
#include "report/views/view.h"

#define HOME_AND_CLEAR "\033[H\033[J"
#define STATUS_LINES 2

static volatile sig_atomic_t is_interrupted;

struct terminal {
	bool is_screen; /* else one table follows another, for a log */
	bool reads_keys;
	struct termios saved;
};

static void note_signal(int number)
{
	is_interrupted |= number != SIGWINCH;
}

static void terminal_take(struct terminal *terminal)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH };
	const char *kind = getenv("TERM");

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i],
			  &(struct sigaction){ .sa_handler = note_signal, .sa_flags = SA_RESTART },
			  NULL);
	terminal->is_screen = isatty(STDOUT_FILENO) && !(kind && !strcmp(kind, "dumb"));
	terminal->reads_keys = terminal->is_screen && !tcgetattr(STDIN_FILENO, &terminal->saved);
	if (terminal->reads_keys) {
		struct termios keys = terminal->saved;

		keys.c_lflag &= ~(ICANON | ECHO);
		keys.c_cc[VMIN] = 1;
		tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	}
}

static void terminal_restore(struct terminal *terminal)
{
	if (terminal->reads_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->saved);
}

static struct screen_size terminal_size(const struct terminal *terminal)
{
	struct screen_size size = screen_size_of(stdout);

	if (!terminal->is_screen)
		return (struct screen_size){ .lines = 24, .columns = SIZE_MAX };
	size.lines -= MIN(size.lines, STATUS_LINES);
	return size;
}

/* Returns false if the user has had enough, or whoever read the output has gone. */
static bool wait_for_refresh(const struct terminal *terminal, uint64_t interval_ns)
{
	struct pollfd files[] = { { terminal->reads_keys ? STDIN_FILENO : -1, POLLIN, 0 },
				  { STDOUT_FILENO, 0, 0 } };
	char key = 0;

	if (!is_interrupted)
		poll(files, ARRAY_SIZE(files), MIN(interval_ns / NSEC_PER_MSEC, INT32_MAX));
	if (files[0].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
		return false;
	return !is_interrupted && !files[1].revents;
}

/* `shown` is the latest profile with samples, or NULL. */
static struct error *draw(const struct terminal *terminal, const struct request *request,
			  const struct profile *shown, const char *status)
{
	if (terminal->is_screen)
		fputs(HOME_AND_CLEAR, stdout);
	if (shown)
		TRY(live_write_screen(stdout, shown, request, terminal_size(terminal)));
	puts(status);
	fflush(stdout);
	return NULL;
}

struct error *opreport_live(const struct request *request, const struct layout *layout,
			    const struct notifier *notifier)
{
	uint64_t interval_ns = (layout->interval_us ?: 2000000) * NSEC_PER_USEC;
	struct profile_needs needs = view_live.needs;
	CLEANUP(session_tail_close) struct session_tail tail = {};
	CLEANUP(terminal_restore) struct terminal terminal = {};
	AUTO(profile_destroy) struct profile *shown = NULL;

	layout_tell_ignored(layout, request, view_live.options, view_live.name, notifier);
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ); /* a screen in one write does not flicker */
	terminal_take(&terminal);
	do {
		AUTO(profile_destroy) struct profile *latest = NULL;
		const char *status = terminal.is_screen ? "q quits" : "";

		TRY(profile_load_appended(request, &needs, &tail, &latest));
		needs.accepts_no_recording = true; /* it is gone for a moment at a reset */

		bool is_fresh = latest->cells.count;

		if (is_fresh) {
			profile_destroy(shown);
			shown = TAKE(latest);
		} else {
			status = "no new samples; q quits";
		}
		if (tail.has_ended)
			status = "the recording has ended";
		if (terminal.is_screen || is_fresh || tail.has_ended)
			TRY(draw(&terminal, request, terminal.is_screen || is_fresh ? shown : NULL,
				 status));
	} while (!tail.has_ended && !ferror(stdout) && wait_for_refresh(&terminal, interval_ns));
	return NULL;
}
