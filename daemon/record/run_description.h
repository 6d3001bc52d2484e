/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes a recording for the head of its segments. */
#pragma once

#include <sys/utsname.h>

#include "daemon/options.h"

struct run_description {
	struct session_run run; /* points into this struct, and into the options */
	struct utsname system;
	char boot_id[40];
	struct session_cpu *cpus;
};

/* The run starts now, at its own time zero. */
struct error *run_describe(struct run_description *description,
			   const struct recording_options *options, const char *source);
void run_description_free(struct run_description *description);
