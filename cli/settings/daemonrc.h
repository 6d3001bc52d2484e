/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of daemonrc: KEY=value lines, as OProfile writes them and as people edit them. */
#pragma once

#include "cli/settings/settings.h"

#define DAEMONRC_MAX_SIZE (64 << 10)

/*
 * Applies `text`, which may hold any bytes, to `settings`. An error gives `name` and the line, and
 * so does the warning of an unknown key. `notifier` may be NULL.
 */
struct error *daemonrc_parse(const void *text, size_t size, const char *name,
			     const struct notifier *notifier, struct settings *settings);
/* A new string, which parses to the same settings. */
struct error *daemonrc_format(const struct settings *settings, char **text);
