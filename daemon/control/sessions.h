/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Naming, replacing and deleting the sessions of a session dir. */
#pragma once

#include "daemon/control/session_dir.h"

bool current_session_has_samples(const struct session_dir *dir);
struct error *current_session_reset(const struct session_dir *dir);

/* Whether current_session_save() would take `name`. */
struct error *current_session_check_name(const struct session_dir *dir, const char *name);
/* Renames it. Fails with os_code ENODATA if there is nothing to save. */
struct error *current_session_save(const struct session_dir *dir, const char *name);

/*
 * Makes `current` the `previous` session. The old `previous` is only set aside until the caller
 * keeps or undoes the change, so a recording that fails to start costs no data.
 */
struct error *rotation_begin(const struct session_dir *dir, bool *rotated);
struct error *rotation_keep(const struct session_dir *dir);
struct error *rotation_undo(const struct session_dir *dir, bool rotated);
