/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the source which outer part of a thread's stack it need not copy. See kernel/abi.h. */
#pragma once

#include "daemon/collect/collector.h"
#include "kernel/abi.h"
#include "lib/unwind/walk_memo.h"

/* A recipe is written from the frames that so many samples in a row have had in common. */
#define RECIPE_SAMPLES 128

struct steady_frames {
	uint32_t samples, count;
};

/* Counts a walk that reused `reused` frames. Returns whether it is time for a new recipe. */
static inline bool steady_frames_add(struct steady_frames *steady, size_t reused)
{
	steady->count = steady->samples ? MIN(steady->count, reused) : reused;
	steady->samples = (steady->samples + 1) % RECIPE_SAMPLES;
	return !steady->samples;
}

/*
 * From the first `steady` frames of the memo, as the walk of `raw` left it. If too little would
 * be saved, the thread is left without a recipe.
 */
void recipe_write(const struct recipe_book *book, const struct walk_memo *memo, size_t steady,
		  const struct raw_sample *raw);
void recipe_withdraw(const struct recipe_book *book, uint32_t tid);
