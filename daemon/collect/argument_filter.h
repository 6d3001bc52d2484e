/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Command lines can hold secrets, so only what tells programs apart is kept: the program, each
 * argument that names an existing regular file, and the module after Python's -m.
 */
#pragma once

#include "lib/base/util.h"

#define FILTERED_ARGUMENTS_SIZE 256

struct process_arguments {
	const char *bytes; /* as in /proc/PID/cmdline: each word ends with a NUL */
	size_t size;
	const char *name; /* the process's, which the session holds anyway */
	/* Stands for a first word that is neither that name nor a file, and so may be anything. */
	const char *program;
	bool (*is_file)(const void *context, const char *word);
	const void *context;
};

/* Joins the kept words with spaces, and puts "..." wherever some are left out. */
void arguments_filter(const struct process_arguments *arguments,
		      char line[static FILTERED_ARGUMENTS_SIZE]);

/*
 * The same for a running process; "" if it shows no arguments. This takes the process's memory
 * lock and looks at its file systems, so it may never return.
 */
void arguments_filter_running(uint32_t pid, const char *name,
			      char line[static FILTERED_ARGUMENTS_SIZE]);
