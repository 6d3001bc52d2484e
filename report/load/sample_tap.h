/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hears what a load selects, in the ids of the segment that is being read. */
#pragma once

#include "lib/session/directory.h"
#include "lib/session/segment_reader.h"

struct run_map;

struct sample_tap {
	/* `session` counts the loaded sessions from 0. */
	struct error *(*start_segment)(struct sample_tap *self, size_t session,
				       const struct segment_file *file,
				       const struct segment_reader *reader,
				       const struct run_map *map);
	/* A merged idle sample may come in pieces. */
	void (*sample)(struct sample_tap *self, const struct session_sample *sample);
	/* The waits that begin within the selection. They name no thread outside it. */
	void (*change)(struct sample_tap *self, const struct session_switch *change);
	struct error *(*end_block)(struct sample_tap *self, const struct segment_block *block);
	struct error *(*end_segment)(struct sample_tap *self);
};
