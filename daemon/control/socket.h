/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where daemons are found. Each has a socket named after its session dir, in a directory that only
 * root can enter. `session_dir` is always as session_dir_resolve() gives it.
 */
#pragma once

#include <sys/types.h>

#include "daemon/runtime_dir.h"
#include "lib/base/error.h"

struct error *runtime_dir_create(void);
/* Waits until no other opcontrol is at work. Closing `fd` lets the next one in. */
struct error *runtime_dir_lock(int *fd);

struct error *control_listen(const char *session_dir, int *fd);
void control_unlisten(const char *session_dir, int fd);
/* The connection of a client that is root, or -1. */
int control_accept(int listener);

/* Sets `fd` to -1 if no daemon is there. `pid` is 0 for one in a PID namespace that we cannot see.
 */
struct error *control_connect(const char *session_dir, int *fd, pid_t *pid);
/* Tells of each daemon that runs for another session dir. */
void notify_of_other_daemons(const struct notifier *notifier, const char *session_dir);
