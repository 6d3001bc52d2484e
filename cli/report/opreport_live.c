// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/opreport_live.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>

#include "lib/base/file.h"
#include "report/load/load.h"
#include "report/views/live.h"
#include "report/views/view.h"

#define HOME_AND_CLEAR "\033[H\033[J"
#define STATUS_LINES 2
#define SILENCE_MAX (60 * NSEC_PER_SEC)

static volatile sig_atomic_t is_interrupted;

struct terminal {
	bool is_screen; /* else one table follows another, for a log */
	bool reads_keys;
	struct termios saved;
};

/* The signs that a recorder is still there. */
struct watch {
	uint64_t blocks, heard_at;
	bool was_unmarked;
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

static bool is_of_this_boot(const struct session_tail *tail)
{
	char id[64];

	return tail->reader && file_read_line(id, sizeof(id), "/proc/sys/kernel/random/boot_id") &&
	       !strcmp(id, segment_reader_run(tail->reader)->boot_id);
}

/* Why no more will come, or NULL. */
static const char *find_ending(struct watch *watch, const struct session_tail *tail)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool was_unmarked = watch->was_unmarked;

	if (tail->has_ended)
		return "the recording has ended";
	/* A reset takes the mark away for a moment. */
	watch->was_unmarked = tail->mark == MARK_ABSENT && is_of_this_boot(tail);
	if (tail->mark == MARK_PRESENT || tail->blocks != watch->blocks || !watch->heard_at) {
		watch->blocks = tail->blocks;
		watch->heard_at = now;
		return NULL;
	}
	if (was_unmarked && watch->was_unmarked)
		return "the recorder has gone without ending the recording";
	if (now - watch->heard_at > SILENCE_MAX)
		return "nothing has been written for a minute, and no recorder is in sight";
	return NULL;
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
	struct watch watch = {};
	const char *ending;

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
		ending = find_ending(&watch, &tail);
		if (terminal.is_screen || is_fresh || ending)
			TRY(draw(&terminal, request, terminal.is_screen || is_fresh ? shown : NULL,
				 ending ?: status));
	} while (!ending && !ferror(stdout) && wait_for_refresh(&terminal, interval_ns));
	return NULL;
}
