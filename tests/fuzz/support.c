// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/fuzz/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

bool succeeded(struct error *err)
{
	bool is_success = !err;

	REQUIRE(is_success || *err->message);
	error_free(err);
	return is_success;
}

static void take_notice(const struct notifier *self UNUSED, const char *text)
{
	REQUIRE(*text);
}

const struct notifier quiet_notifier = { take_notice };

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch_directory(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void)
{
	static char *path;

	if (!path) {
		path = text_printf("%s/opscope-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
		REQUIRE(path && mkdtemp(path));
		atexit(remove_scratch);
	}
	return path;
}

const char *scratch_file(const char *name, const void *data, size_t size)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", scratch_directory(), name);

	char *slash = strrchr(path, '/');

	*slash = '\0';
	REQUIRE(succeeded(make_directories(path, 0700)));
	*slash = '/';

	AUTO(close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	REQUIRE(fd >= 0 && succeeded(file_write_all(fd, data, size, path)));
	return path;
}
