// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/record/scratch_dir.h"

#include <errno.h>
#include <ftw.h>

#include "lib/base/text.h"

struct error *scratch_dir_create(const char *prefix, char **path)
{
	const char *temporary = getenv("TMPDIR");

	temporary = temporary && *temporary ? temporary : "/tmp";
	TRY_ALLOC(*path = text_printf("%s/%s-XXXXXX", temporary, prefix));
	if (!mkdtemp(*path))
		return error_hint(error_os(errno, "cannot make a directory in %s", temporary),
				  "set TMPDIR to one that you can write to");
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *place UNUSED)
{
	remove(path);
	return 0;
}

void scratch_dir_remove(const char *path)
{
	nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
