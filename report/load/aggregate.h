/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Selects a segment's samples and sums them into the cells of a profile. */
#pragma once

#include "lib/session/segment_reader.h"
#include "report/load/runs.h"
#include "report/load/through.h"

struct aggregator;

/* The arguments must outlive the result. `through` is NULL if the spec has no such tag. */
struct error *aggregator_create(struct profile *profile, const struct spec *spec,
				const struct profile_needs *needs, struct through *through,
				bool exclude_dependent, struct aggregator **out);
void aggregator_destroy(struct aggregator *aggregator); /* accepts NULL */
DEFINE_AUTO(struct aggregator *, aggregator_destroy)

/* The blocks that follow are this reader's, and of the profile's last session. */
struct error *aggregator_start_segment(struct aggregator *aggregator,
				       const struct segment_reader *reader,
				       const struct run_map *map);
struct error *aggregator_add_block(struct aggregator *aggregator,
				   const struct segment_block *block);
struct error *aggregator_end_segment(struct aggregator *aggregator);
/* The waits still under way last until `end_us`. */
struct error *aggregator_end_run(struct aggregator *aggregator, uint64_t end_us);
