/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session's ids for threads and their processes, which are described once in each segment. */
#pragma once

#include "daemon/collect/tasks.h"

uint32_t thread_output_id(struct thread *thread, struct output *output);
