/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon does for each request: its recordings, one run after another. */
#pragma once

#include "daemon/control/log.h"
#include "daemon/control/protocol.h"
#include "lib/base/buffer.h"

/* Turns the settings of a CONTROL_START, which only the commands understand, into options. */
struct planner {
	struct error *(*create)(const char *settings, const struct notifier *notifier,
				struct recording_options **out);
	void (*destroy)(struct recording_options *options);
};

struct service {
	const struct planner *planner;
	struct session_dir *dir;
	struct log log;
	int deadline_fd; /* a timer for --duration */

	/* These three are set while it records. */
	struct recorder *recorder;
	struct recording_options *options;
	char *settings;

	/* For the next client, since nobody may be there when they arise. */
	struct notifier notifier;
	struct buffer notices;
	struct error *failure; /* what ended the last recording early */
	bool failure_was_told;
};

/* Call service_close() also after a failure. */
struct error *service_open(struct service *service, const char *session_dir,
			   const struct planner *planner);
void service_close(struct service *service);

/* The reply's strings last until the next call of any function here. */
void service_handle(struct service *service, const struct control_request *request,
		    struct control_reply *reply);

/* Stops sampling, if it is on, with everything safely on disk. A failure is kept for a client. */
void service_stop(struct service *service);
/* Takes over an error of the recorder, and ends the recording. Accepts NULL. */
void service_fail(struct service *service, struct error *err);
