/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What makes it unsafe for perf_event to copy a process's stack by itself. */
#pragma once

#include "daemon/collect/procfs.h"

/* `path` is as the kernel gives it for a mapping. The copy could read on into a device. */
bool path_may_be_device(const char *path);

/*
 * Finds a device of raw registers that this user could open, or that `pid` has open. A program can
 * map one and start a thread below it before any guard has heard. `pid` may be 0.
 */
bool find_registers_within_reach(uint32_t pid, char *path, size_t size);

/*
 * The bytes from `sp` to the end of user space, on a 32-bit ARM kernel. That kernel ends a copy
 * there, and warns if the size is then no multiple of 8. One process in about 130 has its stack
 * within 64 KiB of the end.
 */
uint32_t room_above(uint64_t sp);

struct process_survey {
	struct process_start start;
	bool is_hidden;	  /* we may not read its mappings */
	char device[128]; /* one that it maps, or "" */
};

/* False for a process that has gone. */
bool survey_process(uint32_t pid, struct process_survey *out);
