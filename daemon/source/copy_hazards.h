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
 * A 32-bit ARM kernel ends a copy at the end of user space, and from Linux 5.5 on warns if the size
 * is then no multiple of 8. This is the most that stays short of the end, in a process whose stack
 * began at `first_sp`. For one process in about 130, it is under 64 KiB.
 */
uint32_t largest_safe_copy(uint64_t first_sp);

/* It is safe in every process: exec puts 192 bytes above the first sp, most of them the auxv. */
#define ALWAYS_SAFE_COPY 128
#define USEFUL_COPY_MIN 4096

struct process_survey {
	struct process_start start;
	bool is_hidden;	  /* we may not read its mappings */
	char device[128]; /* one that it maps, or "" */
};

/* False for a process that has gone. */
bool survey_process(uint32_t pid, struct process_survey *out);
