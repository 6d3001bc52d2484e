/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The output of opcontrol --status. */
#pragma once

#include "cli/settings/settings.h"
#include "daemon/control/client.h"

/* Shows the settings of the recording that runs, or else `saved`. */
struct error *opcontrol_print_status(struct control_client *client, const struct settings *saved);
