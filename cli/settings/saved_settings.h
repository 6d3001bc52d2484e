/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where opcontrol keeps daemonrc: in root's home, or under /run while that is read-only. */
#pragma once

#include "cli/settings/settings.h"

/* Leaves `settings` as they are if none were saved. */
struct error *saved_settings_load(struct settings *settings, const struct notifier *notifier);
/* Replaces the file in one step, so neither a reader nor a power cut meets half of it. */
struct error *saved_settings_store(const struct settings *settings,
				   const struct notifier *notifier);

/* Resolves the first there is of `given`, the environment's, the saved one and the default. */
struct error *choose_session_dir(const char *given, const struct settings *saved, char **path);
