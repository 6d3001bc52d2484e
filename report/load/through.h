/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * through:GLOBS keeps the stacks that hold such a function. A name can come from a debug file, from
 * inlining or from a JIT long after the sample, so a first pass finds the places that have one.
 */
#pragma once

#include "lib/session/segment_reader.h"
#include "report/model/profile.h"

/* Zeroed, it holds no place. */
struct through {
	uint8_t wanted;	     /* a bit for each through: */
	bool is_in_no_stack; /* although there are samples */
	struct intern_table places;
	VEC(uint8_t) marks;	    /* by place, from 0: the bits that it gives a stack */
	VEC(uint8_t) frames, paths; /* verdicts, by the current segment's ids */
	id_list pending;
};

/* `profile` has addresses and stacks, and all that the rest of the specification selects. */
struct error *through_find_places(struct through *through, const struct profile *profile,
				  const struct spec *spec, const struct notifier *notifier);
void through_free(struct through *through);

void through_start_segment(struct through *through);
/* `callers` and `frame` are the segment's; either may be 0. */
struct error *through_judge(struct through *through, const struct segment_tables *tables,
			    uint32_t callers, uint32_t frame, bool *is_kept);
