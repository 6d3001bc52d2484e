// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/rotation.h"

#include <fcntl.h>

#include "daemon/control/expiry.h"
#include "daemon/control/sessions.h"
#include "lib/base/text.h"

static struct error *date_session(const struct session_dir *dir, const char *name,
				  struct rotation *rotation)
{
	return session_rename_by_date(dir->samples_fd, dir->samples_path, name, &rotation->dated);
}

/* The next rotation would carry these off. Where there is a log, they are a session's notes. */
static struct error *check_current_is_free(const struct session_dir *dir,
					   const struct session_contents *current)
{
	if (!current->other_files || session_exists(dir, DAEMON_LOG_NAME) ||
	    session_exists(dir, OPERF_LOG_NAME))
		return NULL;
	return error_hint(error_new("%s holds files, but is not a session", dir->current_path),
			  "choose another place with --session-dir=DIR");
}

static bool may_be_session(struct session_contents contents)
{
	return contents.data_files || contents.is_unreadable;
}

struct error *rotation_begin(const struct session_dir *dir, struct rotation *rotation)
{
	struct session_contents current = session_survey(dir->samples_fd, SESSION_CURRENT);

	*rotation = (struct rotation){};
	if (!may_be_session(current))
		return check_current_is_free(dir, &current);
	if (may_be_session(session_survey(dir->samples_fd, SESSION_PREVIOUS)))
		TRY(date_session(dir, SESSION_PREVIOUS, rotation));
	else if (unlinkat(dir->samples_fd, SESSION_PREVIOUS, AT_REMOVEDIR))
		rotation->skips_previous = session_exists(dir, SESSION_PREVIOUS);

	struct error *err = rotation->skips_previous ?
				    date_session(dir, SESSION_CURRENT, rotation) :
				    session_rename(dir, SESSION_CURRENT, SESSION_PREVIOUS);

	if (err && *rotation->dated.text)
		error_free(session_rename(dir, rotation->dated.text, SESSION_PREVIOUS));
	rotation->has_moved_current = !err;
	return err;
}

struct error *rotation_begin_append(const struct session_dir *dir, struct rotation *rotation)
{
	CLEANUP(segment_list_free) segment_list segments = {};

	TRY(session_list_segments(dir->current_path, &segments));
	*rotation = (struct rotation){
		.appends = true,
		.last_segment = segments.count ? vec_last(&segments)->number : 0,
	};
	return NULL;
}

/* A run begins a segment of its own, so the earlier ones hold nothing of it. */
static struct error *undo_append(const struct session_dir *dir, const struct rotation *rotation)
{
	CLEANUP(segment_list_free) segment_list segments = {};
	AUTO(close)
	int current = openat(dir->samples_fd, SESSION_CURRENT,
			     O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (current < 0)
		return NULL;
	TRY(session_list_segments(dir->current_path, &segments));
	vec_for_each(file, &segments)
		if (file->number > rotation->last_segment &&
		    unlinkat(current, text_base_name(file->path), 0))
			return error_os(errno, "cannot delete %s", file->path);
	if (!rotation->last_segment)
		unlinkat(dir->samples_fd, SESSION_CURRENT, AT_REMOVEDIR);
	return NULL;
}

struct error *rotation_undo(const struct session_dir *dir, const struct rotation *rotation)
{
	if (rotation->appends)
		return undo_append(dir, rotation);

	AUTO(error_free)
	struct error *err = session_remove_at(dir->samples_fd, SESSION_CURRENT, dir->current_path);

	if (!rotation->has_moved_current)
		return NULL;
	TRY(TAKE(err));
	if (rotation->skips_previous)
		return session_rename(dir, rotation->dated.text, SESSION_CURRENT);
	TRY(session_rename(dir, SESSION_PREVIOUS, SESSION_CURRENT));
	return *rotation->dated.text ? session_rename(dir, rotation->dated.text, SESSION_PREVIOUS) :
				       NULL;
}

void rotation_keep(const struct session_dir *dir, const struct rotation *rotation, uint64_t limit,
		   const struct notifier *notifier)
{
	if (rotation->appends)
		return;
	if (rotation->skips_previous)
		notify(notifier,
		       "%s/" SESSION_PREVIOUS
		       " is not a session, so the last one is now session:%s",
		       dir->samples_path, rotation->dated.text);
	if (*rotation->dated.text)
		notify_error(notifier, expiry_allow(dir, rotation->dated.text));
	notify_error(notifier, expiry_enforce(dir, limit, notifier));
}
