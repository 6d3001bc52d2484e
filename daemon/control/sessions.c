// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/sessions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/session/directory.h"

#define SESSION_PREVIOUS "previous"
#define SESSION_SET_ASIDE ".replaced"
#define MAX_TREE_DEPTH 64

static bool exists(const struct session_dir *dir, const char *name)
{
	struct stat status;

	return !fstatat(dir->samples_fd, name, &status, AT_SYMLINK_NOFOLLOW);
}

/* Returns 0 or an errno value. Links are removed, not followed. */
static int remove_tree(int at, const char *name, int depth)
{
	if (!unlinkat(at, name, 0) || errno == ENOENT)
		return 0;
	if (depth == MAX_TREE_DEPTH)
		return ELOOP;

	AUTO(close)
	int fd = openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(closedir) DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	int code = 0;

	if (!entries)
		return errno == ENOTDIR ? EACCES : errno;
	take_fd(&fd);
	for (struct dirent *entry; !code && (entry = readdir(entries));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			code = remove_tree(dirfd(entries), entry->d_name, depth + 1);
	return code ?: unlinkat(at, name, AT_REMOVEDIR) ? errno : 0;
}

static struct error *remove_session(const struct session_dir *dir, const char *name)
{
	int code = remove_tree(dir->samples_fd, name, 0);

	if (code)
		return error_hint(error_os(code, "cannot delete %s/%s", dir->samples_path, name),
				  "delete it as its owner, or choose another --session-dir");
	return NULL;
}

static struct error *rename_session(const struct session_dir *dir, const char *from, const char *to)
{
	if (renameat(dir->samples_fd, from, dir->samples_fd, to))
		return error_os(errno, "cannot rename %s/%s to %s", dir->samples_path, from, to);
	return NULL;
}

bool current_session_has_samples(const struct session_dir *dir)
{
	CLEANUP(segment_list_free) segment_list segments = { 0 };

	error_free(session_list_segments(dir->current_path, &segments));
	return segments.count;
}

struct error *current_session_reset(const struct session_dir *dir)
{
	return remove_session(dir, SESSION_CURRENT);
}

struct error *current_session_check_name(const struct session_dir *dir, const char *name)
{
	if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX ||
	    !strcmp(name, SESSION_CURRENT))
		return error_hint(
			error_new("Argument for --save, %s, is not valid argument.", name),
			"give a file name other than \"" SESSION_CURRENT
			"\", with no slash and no dot at its start");
	if (exists(dir, name))
		return error_hint(
			error_new("session %s/%s already exists", dir->samples_path, name),
			"choose another name, or delete that directory");
	return NULL;
}

struct error *current_session_save(const struct session_dir *dir, const char *name)
{
	TRY(current_session_check_name(dir, name));
	if (exists(dir, SESSION_CURRENT))
		return rename_session(dir, SESSION_CURRENT, name);

	struct error *err = error_new("%s doesn't exist: nothing to save", dir->current_path);

	err->os_code = ENODATA;
	return err;
}

struct error *rotation_begin(const struct session_dir *dir, bool *rotated)
{
	*rotated = false;
	TRY(remove_session(dir, SESSION_SET_ASIDE));
	if (!exists(dir, SESSION_CURRENT))
		return NULL;
	if (exists(dir, SESSION_PREVIOUS))
		TRY(rename_session(dir, SESSION_PREVIOUS, SESSION_SET_ASIDE));

	struct error *err = rename_session(dir, SESSION_CURRENT, SESSION_PREVIOUS);

	if (err && exists(dir, SESSION_SET_ASIDE))
		error_free(rename_session(dir, SESSION_SET_ASIDE, SESSION_PREVIOUS));
	*rotated = !err;
	return err;
}

struct error *rotation_keep(const struct session_dir *dir)
{
	return remove_session(dir, SESSION_SET_ASIDE);
}

struct error *rotation_undo(const struct session_dir *dir, bool rotated)
{
	TRY(remove_session(dir, SESSION_CURRENT));
	if (rotated)
		TRY(rename_session(dir, SESSION_PREVIOUS, SESSION_CURRENT));
	if (exists(dir, SESSION_SET_ASIDE))
		TRY(rename_session(dir, SESSION_SET_ASIDE, SESSION_PREVIOUS));
	return NULL;
}
