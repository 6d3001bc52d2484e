/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An idle CPU's samples are stored as one. Where time matters, they are spread out again. */
#pragma once

#include "lib/session/segment_reader.h"

typedef VEC(uint32_t) length_list;

/* The microseconds that each of the block's merged samples covers, by its index. */
struct error *merged_samples_measure(const struct session_run *run,
				     const struct segment_block *block, length_list *lengths);
