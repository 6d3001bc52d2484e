// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/session_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* A user's file may be named lock and hold a number. Ours has a twin among the sessions. */
#define LOCK_WITNESS_NAME ".opscope-lock"
#define MAX_LINKS 40
#define CAP_SHARE_OF_MEMORY 8
#define CAP_SHARE_OF_FILE_SYSTEM 2

uint64_t physical_memory_size(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static struct error *with_remedy(struct error *err)
{
	if (err->os_code == EROFS)
		return error_hint(err, "choose a place that can be written, such as "
				       "--session-dir=/run/oprofile");
	return error_hint(err, "choose another place with --session-dir=DIR");
}

static struct error *cannot_resolve(const char *path, int code)
{
	return with_remedy(error_os(code, "cannot use the directory %s", path));
}

/* Adds `path` to `done`, which has no links in it and is "" for the root. */
static struct error *resolve_onto(char done[PATH_MAX], const char *path, int *links_left)
{
	AUTO(free) char *names = strdup(path);
	char *rest;

	TRY_ALLOC(names);
	if (*path == '/')
		*done = '\0';
	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		size_t length = strlen(done);
		struct stat status;

		if (!strcmp(name, "..") && length)
			*strrchr(done, '/') = '\0';
		if (!strcmp(name, ".") || !strcmp(name, ".."))
			continue;
		if ((size_t)snprintf(done + length, PATH_MAX - length, "/%s", name) >=
		    PATH_MAX - length)
			return cannot_resolve(path, ENAMETOOLONG);

		/* Owner and target are read from one descriptor, so they are of the same link. */
		AUTO(close) int link = open(done, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		if (link < 0 || fstat(link, &status) || !S_ISLNK(status.st_mode))
			continue;
		if (!geteuid() && !user_is_trusted(status.st_uid))
			return error_hint(error_new("%s is a link that belongs to user %u, so root "
						    "will not write through it",
						    done, (unsigned int)status.st_uid),
					  "name the directory itself with --session-dir=DIR");

		AUTO(free) char *target = calloc(1, PATH_MAX);

		TRY_ALLOC(target);
		if (!(*links_left)--)
			return cannot_resolve(done, ELOOP);
		if (readlinkat(link, "", target, PATH_MAX - 1) < 0)
			return cannot_resolve(done, errno);
		done[length] = '\0';
		TRY(resolve_onto(done, target, links_left));
	}
	return NULL;
}

struct error *session_dir_resolve(const char *path, char **resolved)
{
	char done[PATH_MAX] = "";
	int links_left = MAX_LINKS;

	TRY(*path == '/' || getcwd(done, sizeof(done)) ? NULL : cannot_resolve(path, errno));
	if (!strcmp(done, "/"))
		*done = '\0';
	TRY(resolve_onto(done, path, &links_left));
	TRY_ALLOC(*resolved = strdup(*done ? done : "/"));
	return NULL;
}

static struct error *resolve_samples(struct session_dir *dir)
{
	AUTO(free) char *path = text_printf("%s/samples", dir->path);

	TRY_ALLOC(path);
	return session_dir_resolve(path, &dir->samples_path);
}

/* One step at a time, so that a link put in since `resolved` was checked is not followed. */
static struct error *open_directory(const char *resolved, uid_t owner, int *out, bool *is_new)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO(free) char *names = strdup(resolved);
	AUTO(close) int fd = open("/", flags);
	char *rest;

	TRY_ALLOC(names);
	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		AUTO(close) int parent = take_fd(&fd);

		fd = openat(parent, name, flags);
		if (fd < 0 && errno != ENOENT)
			return cannot_resolve(resolved, errno);
		*is_new = fd < 0 && !mkdirat(parent, name, 0755);
		if (fd >= 0)
			continue;
		if (*is_new || errno == EEXIST)
			fd = openat(parent, name, flags);
		if (fd < 0)
			return with_remedy(
				error_os(errno, "cannot create the directory %s", resolved));
		/* FAT has no owners, and refuses. */
		if (*is_new && owner && fchownat(fd, "", owner, -1, AT_EMPTY_PATH) &&
		    errno != EPERM)
			return cannot_resolve(resolved, errno);
	}
	*out = take_fd(&fd);
	return NULL;
}

int open_own_file(int at, const char *name, int flags, mode_t mode)
{
	AUTO(close)
	int fd = openat(at, name, flags | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
			mode);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_nlink > 1) {
		errno = EPERM;
		return -1;
	}
	return take_fd(&fd);
}

static bool is_system_dir(const char *path)
{
	return !strcmp(path, SESSION_DIR_SYSTEM);
}

bool session_dir_may_replace(const struct session_dir *dir, int at, const char *name,
			     const char *pattern)
{
	char start[32];

	if (file_read_start(at, name, start, sizeof(start)) < 0)
		return errno == ENOENT;
	return is_system_dir(dir->path) || !fnmatch(pattern, start, 0);
}

static bool is_file_at(int fd, int at, const char *name)
{
	struct stat held, named;

	return !fstat(fd, &held) && !fstatat(at, name, &named, AT_SYMLINK_NOFOLLOW) &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static struct error *cannot_lock(const struct session_dir *dir, int code)
{
	if (code == ELOOP || code == EPERM)
		return error_hint(error_new("%s/" SESSION_LOCK_NAME " is a link or a special file",
					    dir->path),
				  "remove it");
	return with_remedy(error_os(code, "cannot create %s/" SESSION_LOCK_NAME, dir->path));
}

static struct error *in_use(struct session_dir *dir)
{
	pid_t holder = session_dir_lock_holder(dir->path);
	struct error *err =
		holder ? error_new("process %d is already recording into %s", (int)holder,
				   dir->path) :
			 error_new("another process is already recording into %s", dir->path);

	dir->is_new = dir->samples_is_new = false;
	err->os_code = EBUSY;
	return error_hint(err, "end it (a daemon with opcontrol --shutdown), or choose another "
			       "place with --session-dir=DIR");
}

/* Other failures mean a file system without locks, such as NFS without lockd. */
static bool is_locked_by_other(int fd)
{
	return flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
}

static pid_t read_pid(const char *directory, const char *name, bool may_end_line)
{
	AUTO(free) char *path = text_printf("%s/%s", directory, name);
	char text[16];
	uint64_t pid;

	if (!path || file_read_start(AT_FDCWD, path, text, sizeof(text)) < 0)
		return 0;
	if (may_end_line)
		text[strcspn(text, "\n")] = '\0';
	return text_to_u64(text, 10, &pid) && pid <= INT_MAX ? (pid_t)pid : 0;
}

pid_t session_dir_lock_holder(const char *path)
{
	pid_t pid = read_pid(path, SESSION_LOCK_NAME, is_system_dir(path));

	return is_system_dir(path) || pid == read_pid(path, "samples/" LOCK_WITNESS_NAME, false) ?
		       pid :
		       0;
}

static bool is_users_own_lock(const struct session_dir *dir)
{
	struct stat status;

	return !fstatat(dir->fd, SESSION_LOCK_NAME, &status, AT_SYMLINK_NOFOLLOW) &&
	       !S_ISLNK(status.st_mode) && !is_system_dir(dir->path) &&
	       !session_dir_lock_holder(dir->path);
}

/* On a full disk the file stays empty: --reset must still be able to make room. */
static void write_own_pid(int fd)
{
	if (!ftruncate(fd, 0))
		dprintf(fd, "%d", (int)getpid());
}

static void write_witness(const struct session_dir *dir)
{
	/* One that is left may be another user's. */
	unlinkat(dir->samples_fd, LOCK_WITNESS_NAME, 0);

	AUTO(close) int fd = open_own_file(dir->samples_fd, LOCK_WITNESS_NAME, O_WRONLY, 0644);

	write_own_pid(fd);
}

/*
 * The kernel drops a flock() when its holder dies, so a file left behind stops nobody. The one on
 * the directory needs no name; the one on the file also reaches the other clients of a server.
 */
static struct error *take_lock(struct session_dir *dir)
{
	dir->samples_lock_fd = openat(dir->samples_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (is_locked_by_other(dir->samples_lock_fd))
		return in_use(dir);
	if (is_users_own_lock(dir))
		return NULL;
	while (dir->lock_fd < 0) {
		AUTO(close) int fd = open_own_file(dir->fd, SESSION_LOCK_NAME, O_RDWR, 0644);

		if (fd < 0)
			return cannot_lock(dir, errno);
		if (is_locked_by_other(fd))
			return in_use(dir);
		/* Its last holder may have removed it since we opened it. */
		if (is_file_at(fd, dir->fd, SESSION_LOCK_NAME))
			dir->lock_fd = take_fd(&fd);
	}
	if (!is_system_dir(dir->path))
		write_witness(dir);
	write_own_pid(dir->lock_fd);
	return NULL;
}

struct error *session_dir_open(const char *path, uid_t owner, struct session_dir **out)
{
	AUTO(session_dir_close) struct session_dir *dir = malloc(sizeof(*dir));

	TRY_ALLOC(dir);
	*dir = (struct session_dir){
		.fd = -1, .samples_fd = -1, .samples_lock_fd = -1, .lock_fd = -1
	};
	TRY(session_dir_resolve(path, &dir->path));
	TRY(resolve_samples(dir));
	TRY_ALLOC(dir->current_path = text_printf("%s/" SESSION_CURRENT, dir->samples_path));
	TRY(open_directory(dir->path, owner, &dir->fd, &dir->is_new));
	TRY(open_directory(dir->samples_path, owner, &dir->samples_fd, &dir->samples_is_new));
	TRY(take_lock(dir));
	*out = TAKE(dir);
	return NULL;
}

static void remove_lock_files(struct session_dir *dir)
{
	AUTO(close) int lock = take_fd(&dir->lock_fd);

	if (lock < 0)
		return;
	if (is_file_at(lock, dir->fd, SESSION_LOCK_NAME))
		unlinkat(dir->fd, SESSION_LOCK_NAME, 0);
	unlinkat(dir->samples_fd, LOCK_WITNESS_NAME, 0);
}

void session_dir_unlock(struct session_dir *dir)
{
	AUTO(close) int samples_lock UNUSED = take_fd(&dir->samples_lock_fd);

	remove_lock_files(dir);
}

void session_dir_close(struct session_dir *dir)
{
	if (!dir)
		return;
	remove_lock_files(dir);
	/* Left empty, ./oprofile_data would hide the system's session from the reports. */
	if (dir->samples_is_new)
		rmdir(dir->samples_path);
	session_dir_unlock(dir);
	if (dir->is_new)
		rmdir(dir->path);
	close_auto(&dir->samples_fd);
	close_auto(&dir->fd);
	free(dir->current_path);
	free(dir->samples_path);
	free(dir->path);
	free(dir);
}

bool session_dir_is_intact(const struct session_dir *dir)
{
	return is_file_at(dir->fd, AT_FDCWD, dir->path) &&
	       is_file_at(dir->samples_fd, AT_FDCWD, dir->samples_path) &&
	       dir->samples_lock_fd >= 0 &&
	       (dir->lock_fd < 0 || is_file_at(dir->lock_fd, dir->fd, SESSION_LOCK_NAME));
}

static uint64_t default_cap(const struct session_dir *dir)
{
	uint64_t cap = physical_memory_size() / CAP_SHARE_OF_MEMORY;
	struct statfs status;

	if (fstatfs(dir->samples_fd, &status) ||
	    ((uint32_t)status.f_type != TMPFS_MAGIC && (uint32_t)status.f_type != RAMFS_MAGIC))
		return 0;
	if (!status.f_blocks) /* it has no size of its own */
		return cap;
	return MIN(cap, (uint64_t)status.f_blocks * status.f_bsize / CAP_SHARE_OF_FILE_SYSTEM);
}

void session_dir_direct(const struct session_dir *dir, struct session_writer_options *session)
{
	session->directory = dir->current_path;
	session->parent_fd = &dir->samples_fd;
	if (session->max_size == MAX_SIZE_DEFAULT)
		session->max_size = default_cap(dir);
}
