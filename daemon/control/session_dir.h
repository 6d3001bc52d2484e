/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A session dir in the hands of the one process that may change it. Root often records into a
 * directory that another user can write to, so nothing here follows a link of theirs.
 */
#pragma once

#include <sys/types.h>

#include "lib/base/error.h"

#define SESSION_CURRENT "current"

struct session_dir {
	char *path;
	char *samples_path, *current_path;
	int fd, samples_fd, lock_fd;
};

/* The user who ran sudo, or 0. */
uid_t sudo_user(void);
uint64_t physical_memory_size(void);

/*
 * The absolute form of `path`, without links; its end need not exist. For root it fails at a link
 * that belongs to neither root nor the user who ran sudo.
 */
struct error *session_dir_resolve(const char *path, char **resolved);

/*
 * Creates what is missing, for `owner` if that is not 0, and takes the lock, which then holds our
 * pid. Fails with os_code EBUSY if another process has it.
 */
struct error *session_dir_open(const char *path, uid_t owner, struct session_dir **out);
/* Removes the lock. Accepts NULL. */
void session_dir_close(struct session_dir *dir);
DEFINE_AUTO(struct session_dir *, session_dir_close)

/* False once the directory or its lock has been deleted or replaced. */
bool session_dir_is_intact(const struct session_dir *dir);
/* The pid in the lock at `path`, whether or not it lives; 0 if there is none. */
pid_t session_dir_lock_holder(const char *path);

/* Opens or creates a regular file that has no other name, under the directory `at`. */
int open_own_file(int at, const char *name, int flags, mode_t mode);

/* On a file system that lives in memory, a size that leaves the machine room; elsewhere 0. */
uint64_t session_dir_default_cap(const struct session_dir *dir);
