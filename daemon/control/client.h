/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opcontrol's end of the control socket. */
#pragma once

#include "daemon/control/protocol.h"

struct control_client {
	const char *session_dir; /* resolved */
	const struct notifier *notifier;
	pid_t pid;		    /* set by control_find_daemon() */
	struct control_reply reply; /* to the last call, without its error */
	struct control_packet packet;
};

struct error *control_find_daemon(struct control_client *client, bool *found);
/* Starts one, which does not sample yet, and returns once it listens. */
struct error *control_spawn_daemon(struct control_client *client, bool verbose);

/* Returns once the action has taken effect. The daemon's notices go to the notifier. */
struct error *control_call(struct control_client *client, const struct control_request *request);
/* Returns once the daemon is gone, which it is even after an error. */
struct error *control_end_daemon(struct control_client *client);
