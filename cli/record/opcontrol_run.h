/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What opcontrol does, once its command line is understood. */
#pragma once

#include "cli/settings/settings.h"

enum opcontrol_action {
	ACTION_NONE, /* only settings are saved */
	ACTION_INIT,
	ACTION_START_DAEMON,
	ACTION_START,
	ACTION_DUMP,
	ACTION_STOP,
	ACTION_SHUTDOWN,
	ACTION_RESET,
	ACTION_SAVE,
	ACTION_MARK,
	ACTION_DEINIT,
	ACTION_STATUS,
	ACTION_LIST_EVENTS,
	ACTION_COUNT,
};

struct opcontrol_request {
	enum opcontrol_action action;
	struct settings changes;
	bool has_changes; /* to be saved; a session dir alone may only say which daemon is meant */
	const char *save_name, *mark;
	uint64_t duration_ns;
	bool verbose;
};

/* Errors are worded as OProfile's scripts know them, so print them without a prefix. */
struct error *opcontrol_run(struct opcontrol_request *request);
