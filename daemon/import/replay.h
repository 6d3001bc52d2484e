/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands the records of a file to the collector, as a source would have. */
#pragma once

#include "daemon/import/describe.h"
#include "daemon/import/origin.h"

/* What was left out. */
struct replay_gaps {
	uint64_t damaged_samples;
};

/* Keeps up machine->now. */
struct error *import_replay(const struct perf_file *file,
			    const struct import_description *description,
			    struct import_origin *origin, struct collector *collector,
			    struct replay_gaps *gaps);
