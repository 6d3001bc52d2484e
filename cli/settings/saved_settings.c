// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/settings/saved_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/settings/daemonrc.h"
#include "cli/shell/command.h"
#include "daemon/control/session_dir.h"
#include "daemon/control/socket.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/session/directory.h"

#define HOME_DIR "/root/.oprofile"
#define HOME_PATH HOME_DIR "/daemonrc"
#define RUNTIME_PATH RUNTIME_DIR "/daemonrc"

static bool home_is_read_only(void)
{
	static const char *const nearest_first[] = { HOME_DIR, "/root", "/" };

	for (size_t i = 0; i < ARRAY_SIZE(nearest_first); i++) {
		if (!access(nearest_first[i], W_OK))
			return false;
		if (errno != ENOENT)
			return true;
	}
	return true;
}

/* An image may ship a daemonrc in its read-only root; changes then shadow it until a reboot. */
static const char *path_in_force(void)
{
	return home_is_read_only() && !access(RUNTIME_PATH, F_OK) ? RUNTIME_PATH : HOME_PATH;
}

struct error *saved_settings_load(struct settings *settings, const struct notifier *notifier)
{
	const char *path = path_in_force();
	AUTO(free) char *text = NULL;
	size_t size;

	if (access(path, F_OK) && errno == ENOENT)
		return NULL;

	struct error *err = file_read(path, DAEMONRC_MAX_SIZE, &text, &size);

	if (err)
		return error_hint(err, "delete it to get the default settings back");
	return daemonrc_parse(text, size, path, notifier, settings);
}

static struct error *fill_draft(int fd, const char *path, const char *text)
{
	fchmod(fd, 0644);
	TRY(file_write_all(fd, text, strlen(text), path));
	if (fsync(fd) && errno != EINVAL)
		return error_os(errno, "cannot write to %s", path);
	return NULL;
}

static struct error *replace_file(const char *name, const char *text)
{
	/* It may be root's link to a file that is kept elsewhere. */
	AUTO(free) char *path = realpath(name, NULL) ?: strdup(name);
	AUTO(free) char *draft = path ? text_printf("%s.XXXXXX", path) : NULL;

	TRY_ALLOC(draft);

	AUTO(close) int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return error_os(errno, "cannot replace %s", path);

	struct error *err = fill_draft(fd, path, text);

	if (!err && rename(draft, path))
		err = error_os(errno, "cannot replace %s", path);
	if (err)
		unlink(draft);
	return err;
}

struct error *saved_settings_store(const struct settings *settings, const struct notifier *notifier)
{
	AUTO(free) char *text = NULL;
	AUTO(free) char *old_text = NULL;

	TRY(daemonrc_format(settings, &text));
	/* Scripts repeat their settings at each start: spare the flash. */
	error_free(file_read(path_in_force(), DAEMONRC_MAX_SIZE, &old_text, NULL));
	if (old_text && !strcmp(text, old_text))
		return NULL;
	if (!home_is_read_only()) {
		TRY(make_directories("/root", 0700));
		TRY(make_directories(HOME_DIR, 0755));
		return replace_file(HOME_PATH, text);
	}
	if (access(RUNTIME_PATH, F_OK))
		notify(notifier, HOME_DIR " is read-only, so settings are kept in " RUNTIME_PATH
					  " until a reboot");
	TRY(runtime_dir_create());
	return replace_file(RUNTIME_PATH, text);
}

struct error *choose_session_dir(const char *given, const struct settings *saved, char **path)
{
	const char *chosen = command_session_dir(given) ?: saved->texts[SETTING_SESSION_DIR];

	return session_dir_resolve(chosen ?: SESSION_DIR_SYSTEM, path);
}
