/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens the files that other users' binaries and sessions name. Whoever chose a path must be able
 * to read its file, or we would be lending them our rights.
 */
#pragma once

#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/base/users.h"
#include "lib/base/vec.h"

/* The users, besides root and ourselves, who had a say in a path. Zeroed is none. */
struct authors {
	uid_t users[8];
	size_t count;
};

void authors_add(struct authors *authors, uid_t user);
/* For a recording's owner. The user who ran sudo has them of programs that only root can read. */
void authors_add_untrusted(struct authors *authors, uid_t user);

/* Whether authors_add_untrusted() would add nobody. */
bool authors_cover(const struct authors *authors, uid_t user);

/* Who may have written a file: its owner, or ANY_USER. */
uid_t file_author(const struct stat *status);

enum access_grant {
	GRANT_DIRECTORY, /* its own files; deeper ones by the permissions below it */
	GRANT_TREE,	 /* everything under it */
};

struct granted_directory {
	char *real_path;
	enum access_grant grant;
};

/* The directories that our own user named. Zeroed is none. */
struct access_grants {
	VEC(struct granted_directory) directories;
};

/* One that does not exist is passed over. */
struct error *access_grants_add(struct access_grants *grants, const char *directory,
				enum access_grant grant);
void access_grants_free(struct access_grants *grants);

/* The os_code of the error for a file that an author could not read. */
#define ACCESS_WITHHELD EKEYREJECTED

/*
 * As file_open_regular(), if the file is granted or each author could read it. What counts is where
 * the file really lies, at the moment that it is opened. `grants` may be NULL.
 */
struct error *access_open(const struct access_grants *grants, const struct authors *authors,
			  const char *path, int *fd);
/*
 * The same for a path that our own user named, and in which others may have put links. The owner of
 * each link that is followed must be able to read where it leads.
 */
struct error *access_open_named(const char *path, int *fd);
