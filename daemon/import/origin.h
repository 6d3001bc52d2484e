/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine of an imported file. It never asks this machine's /proc or clock about a task. */
#pragma once

#include "daemon/collect/origin.h"
#include "daemon/import/kernel.h"

struct import_origin {
	struct origin origin;
	struct import_files files;
	struct import_kernel kernel;
	uint64_t now; /* the time of the latest record */
};

/* For the first member above. Where events are not clocks, the idle task's are the kernel's work.
 */
struct origin origin_imported(bool idle_is_work);

/* Whether a mapping that a running process already had looks like its program's. */
bool looks_like_program(const char *path, const char *process_name);
