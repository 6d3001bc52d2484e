/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The outer frames of a thread's last stack, which are mostly those of its next. Only frames that
 * follow from their sp, their pc and one word of the stack are kept. So where those words are
 * unchanged, reusing the frames is exact: walking them again could give nothing else.
 */
#pragma once

#include "lib/unwind/walk.h"

#define MEMO_FRAMES_MAX 256
/* Frames are placed by the low halves of their addresses, so they must lie this close together. */
#define MEMO_SPAN_MAX (1U << 30)
/* The walk_frame.return_slot of a frame that is known by its pc to be the outermost. */
#define RETURN_SLOT_NONE_NEEDED 1

struct remembered_frame {
	uint64_t pc;
	uint64_t returns_to; /* as it stood in its slot, with any signature */
	uint32_t sp, return_slot;
	uint8_t call; /* enum call_kind */
};

/* Empty while `count` is 0. */
struct walk_memo {
	const struct arch *arch;
	uint64_t root_sp;
	size_t count;
	struct remembered_frame frames[MEMO_FRAMES_MAX]; /* the outermost first */
};

/* How many of its frames have the same callers in this stack, should the walk come upon them. */
size_t walk_memo_count_intact(const struct walk_memo *memo, const struct user_context *context);
/* Keeps its first `kept` frames, and adds what it can of the frames of a whole walk below them. */
void walk_memo_update(struct walk_memo *memo, const struct user_context *context, size_t kept,
		      const struct walk_frame *frames, size_t count);
