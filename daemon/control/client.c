// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "daemon/control/log.h"
#include "daemon/control/socket.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* A dump on a slow board with a slow card takes its time. */
#define REPLY_SECONDS 120
#define EXIT_SECONDS 15
#define EXIT_CHECK_MS 2

/* The letter that ps shows, or 0 if there is no such process. */
static char process_state(pid_t pid)
{
	char line[128];
	const char *name_end = NULL;

	if (file_read_line(line, sizeof(line), "/proc/%d/stat", (int)pid))
		name_end = strrchr(line, ')');
	return name_end && name_end[1] ? name_end[2] : '\0';
}

struct error *control_find_daemon(struct control_client *client, bool *found)
{
	AUTO(close) int fd = -1;

	TRY(control_connect(client->session_dir, &fd, &client->pid));
	*found = fd >= 0;
	return NULL;
}

struct error *control_spawn_daemon(struct control_client *client, bool verbose)
{
	const char *argv[] = { "oprofiled", "--session-dir", client->session_dir,
			       verbose ? "--verbose" : NULL, NULL };
	bool found = false;
	pid_t launcher;
	int code =
		posix_spawn(&launcher, "/proc/self/exe", NULL, NULL, (char *const *)argv, environ);

	if (code)
		return error_hint(error_os(code, "Couldn't start oprofiled"),
				  "/proc must be mounted: mount -t proc proc /proc");
	/* It ends when the daemon listens, or has said on our stderr why it cannot. */
	TEMP_FAILURE_RETRY(waitpid(launcher, NULL, 0));
	TRY(control_find_daemon(client, &found));
	return found ? NULL : error_new("Couldn't start oprofiled.");
}

static struct error *daemon_died(const struct control_client *client)
{
	return error_hint(error_new("the daemon has died"),
			  "what it wrote stays readable; see %s/samples/" DAEMON_LOG_NAME
			  ", and start again with opcontrol --start",
			  client->session_dir);
}

static struct error *exchange(struct control_client *client, const struct control_request *request)
{
	AUTO(close) int fd = -1;

	TRY(control_connect(client->session_dir, &fd, &client->pid));
	if (fd < 0)
		return daemon_died(client);
	/* A request sent now would take effect whenever it goes on, long after we gave up. */
	if (process_state(client->pid) == 'T')
		return error_hint(error_new("the daemon is stopped by a signal"),
				  "let it go on with kill -CONT %d", (int)client->pid);
	TRY(control_send_request(fd, request));
	if (!poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, REPLY_SECONDS * 1000))
		return error_hint(
			error_os(ETIMEDOUT, "the daemon has not answered for %d s", REPLY_SECONDS),
			"check the disk that holds %s; opcontrol --shutdown ends the daemon",
			client->session_dir);
	return control_receive_reply(fd, &client->packet, &client->reply);
}

struct error *control_call(struct control_client *client, const struct control_request *request)
{
	client->reply = (struct control_reply){ .source = "", .settings = "", .notices = "" };

	struct error *err = exchange(client, request);

	if (err && (err->os_code == ECONNRESET || err->os_code == EPIPE)) {
		error_free(err);
		return daemon_died(client);
	}
	for (const char *line = client->reply.notices; *line;) {
		int length = (int)strcspn(line, "\n");

		notify(client->notifier, "%.*s", length, line);
		line += length + !!line[length];
	}
	return err ?: TAKE(client->reply.error);
}

/* It is not our child, and a pidfd needs Linux 5.3. */
static bool wait_until_gone(pid_t pid)
{
	for (int waited = 0; waited < EXIT_SECONDS * 1000; waited += EXIT_CHECK_MS) {
		char state = process_state(pid);

		if (!state || state == 'Z')
			return true;
		poll(NULL, 0, EXIT_CHECK_MS);
	}
	return false;
}

struct error *control_end_daemon(struct control_client *client)
{
	pid_t pid = client->pid;

	if (pid)
		kill(pid, SIGCONT);

	struct error *err =
		control_call(client, &(struct control_request){ .action = CONTROL_SHUTDOWN });

	if (!pid || wait_until_gone(pid))
		return err;
	notify(client->notifier, "the daemon has not ended after %d s: sending SIGKILL",
	       EXIT_SECONDS);
	kill(pid, SIGKILL);
	wait_until_gone(pid);
	return err;
}
