/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a recording process may do. docs/security.md gives the reasons. */
#pragma once

#include "lib/base/error.h"

/*
 * Lets a recorder open a counter for each CPU, event and thread, raises its priority if it may, and
 * turns the signals for a closed pipe and a file size limit into errors. Children inherit this, so
 * fork them first.
 */
void prepare_process_for_recording(void);
/* Call after setsid(). With CONFIG_SCHED_AUTOGROUP a niceness counts only within its session. */
void prefer_own_session(void);

/*
 * Gives up for good the network, core dumps, and every capability that recording does not need.
 * What the kernel cannot take away is told to `notifier`.
 */
struct error *drop_privileges(const struct notifier *notifier);
