// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>

#include "lib/base/file.h"
#include "lib/base/intern.h"
#include "lib/base/text.h"

#define SOCKET_SUFFIX ".socket"
/* A link to the session dir, whose path would not fit into a socket's name. */
#define LINK_SUFFIX ".dir"
#define BACKLOG 64

static struct sockaddr_un name_for(const char *session_dir, const char *suffix)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), RUNTIME_DIR "/%016" PRIx64 "%s",
		 hash_bytes(session_dir, strlen(session_dir)), suffix);
	return address;
}

static struct error *with_remedy(struct error *err)
{
	return error_hint(err, "/run must be writable: mount -t tmpfs tmpfs /run");
}

struct error *runtime_dir_create(void)
{
	struct error *err = make_directories("/run", 0755) ?: make_directories(RUNTIME_DIR, 0700);

	return err ? with_remedy(err) : NULL;
}

struct error *runtime_dir_lock(int *fd)
{
	TRY(runtime_dir_create());

	AUTO(close)
	int lock = open(RUNTIME_DIR "/lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)))
		return with_remedy(error_os(errno, "cannot lock " RUNTIME_DIR "/lock"));
	*fd = take_fd(&lock);
	return NULL;
}

static struct error *create_socket(int *fd)
{
	*fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*fd >= 0)
		return NULL;
	return error_hint(
		error_os(errno, "cannot create the control socket"),
		"opcontrol needs a kernel with CONFIG_UNIX; operf --system-wide does not");
}

static void remove_names(const char *session_dir)
{
	unlink(name_for(session_dir, SOCKET_SUFFIX).sun_path);
	unlink(name_for(session_dir, LINK_SUFFIX).sun_path);
}

struct error *control_listen(const char *session_dir, int *fd)
{
	struct sockaddr_un address = name_for(session_dir, SOCKET_SUFFIX);
	AUTO(close) int listener = -1;
	AUTO(close) int rival = -1;
	pid_t pid;

	/* The session dir's lock would have told, unless somebody deleted it. */
	TRY(control_connect(session_dir, &rival, &pid));
	if (rival >= 0)
		return error_hint(
			error_new("process %d is already the daemon for %s", (int)pid, session_dir),
			"end it with opcontrol --shutdown");
	TRY(runtime_dir_create());
	TRY(create_socket(&listener));
	remove_names(session_dir);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(address.sun_path, 0600) || listen(listener, BACKLOG) ||
	    symlink(session_dir, name_for(session_dir, LINK_SUFFIX).sun_path))
		return with_remedy(error_os(errno, "cannot listen at %s", address.sun_path));
	*fd = take_fd(&listener);
	return NULL;
}

void control_unlisten(const char *session_dir, int fd)
{
	remove_names(session_dir);
	close(fd);
}

static struct ucred peer_of(int fd)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer;
}

int control_accept(int listener)
{
	/* The rings fill while we wait, so a client that stalls gets little time. */
	const struct timeval patience = { .tv_sec = 2 };
	AUTO(close) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0 || peer_of(fd).uid ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		return -1;
	return take_fd(&fd);
}

struct error *control_connect(const char *session_dir, int *fd, pid_t *pid)
{
	struct sockaddr_un address = name_for(session_dir, SOCKET_SUFFIX);
	AUTO(close) int connection = -1;

	*fd = -1;
	*pid = 0;
	TRY(create_socket(&connection));
	if (connect(connection, (struct sockaddr *)&address, sizeof(address))) {
		if (errno == ENOENT || errno == ECONNREFUSED)
			return NULL;
		return error_hint(error_os(errno, "cannot reach the daemon for %s", session_dir),
				  "its pid is in %s/lock; if it is stopped, send it SIGCONT",
				  session_dir);
	}
	*pid = peer_of(connection).pid;
	*fd = take_fd(&connection);
	return NULL;
}

void notify_of_other_daemons(const struct notifier *notifier, const char *session_dir)
{
	AUTO(closedir) DIR *entries = opendir(RUNTIME_DIR);

	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		char other[PATH_MAX] = "";
		AUTO(close) int fd = -1;
		pid_t pid;

		if (!text_ends_with(entry->d_name, LINK_SUFFIX) ||
		    readlinkat(dirfd(entries), entry->d_name, other, sizeof(other) - 1) < 0 ||
		    !strcmp(other, session_dir))
			continue;
		error_free(control_connect(other, &fd, &pid));
		if (fd >= 0)
			notify(notifier,
			       "a daemon (pid %d) runs for another place; reach it with --session-dir=%s",
			       (int)pid, other);
	}
}
