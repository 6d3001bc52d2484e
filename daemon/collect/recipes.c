// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Unchanged words do not prove that their frames are alive: they may be left over, in an array that
 * a newer frame has not filled. The walk would then find its slots missing, and end truncated.
 *
 * On AArch64 the frame records show who is alive. Elsewhere a call's return
 * address is pushed first, over the old one, so a word vouches for the callee of a direct call.
 * Nothing below a call through a pointer is left out there. Against tail calls, a recipe also asks
 * for the words of some frames that are copied anyway, which would have to be left over as well.
 */
#include "daemon/collect/recipes.h"

#include "lib/unwind/calls.h"

#define WITNESS_FRAMES 2
#define SAVING_MIN 1024
/* The C library's, which call main() or a thread's function through a pointer, but only once. */
#define MAIN_ENTRY_FRAMES 3
#define THREAD_ENTRY_FRAMES 2

static uint64_t whole_address(const struct walk_memo *memo, uint32_t low_half)
{
	return memo->root_sp - ((uint32_t)memo->root_sp - low_half);
}

static uint64_t record_of(const struct walk_memo *memo, size_t frame)
{
	return whole_address(memo, memo->frames[frame].return_slot) - memo->arch->word_size;
}

static bool record_links_to_caller(const struct walk_memo *memo, size_t frame,
				   const struct user_context *context)
{
	uint8_t word_size = memo->arch->word_size;

	for (size_t i = 0; i < context->range_count; i++) {
		const struct stack_range *range = &context->ranges[i];
		uint64_t offset = record_of(memo, frame) - range->start;

		if (offset < range->size && range->size - offset >= word_size)
			return load_word(range->bytes + offset, word_size) ==
			       record_of(memo, frame - 1);
	}
	/* What the last recipe left out had passed this test, or lies outside what did. */
	return context->word_count;
}

void recipe_withdraw(const struct recipe_book *book, uint32_t tid)
{
	__atomic_store_n(&book->recipes[tid % OPSCOPE_RECIPES].word_count, 0, __ATOMIC_RELAXED);
}

/* How many of the first `frames` can be relied on, with their witnesses. */
static size_t count_provable(const struct walk_memo *memo, size_t frames,
			     const struct raw_sample *raw)
{
	if (memo->arch->frame_record_floats) {
		while (frames > WITNESS_FRAMES + 1 &&
		       !record_links_to_caller(memo, frames - 1, raw->user))
			frames--;
		return frames;
	}
	for (size_t i = raw->tid == raw->pid ? MAIN_ENTRY_FRAMES : THREAD_ENTRY_FRAMES; i < frames;
	     i++)
		if (memo->frames[i].call != CALL_DIRECT)
			return MIN(frames, i + 1 + WITNESS_FRAMES);
	return frames;
}

void recipe_write(const struct recipe_book *book, const struct walk_memo *memo, size_t steady,
		  const struct raw_sample *raw)
{
	struct opscope_recipe *recipe = &book->recipes[raw->tid % OPSCOPE_RECIPES];
	/* The root needs no word. */
	size_t frames = MIN(MIN(steady, memo->count), OPSCOPE_RECIPE_WORDS_MAX + 1);

	recipe_withdraw(book, raw->tid);
	frames = frames ? count_provable(memo, frames, raw) : 0;
	if (frames <= WITNESS_FRAMES + 1)
		return;

	size_t innermost = frames - 1;
	uint64_t copy_end =
		roundup(whole_address(memo, memo->frames[innermost - WITNESS_FRAMES].sp), 8);

	if (memo->root_sp < copy_end + SAVING_MIN + frames * book->word_cost)
		return;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	recipe->tid = raw->tid;
	recipe->copy_end = copy_end;
	recipe->live_record = memo->arch->frame_record_floats ? record_of(memo, innermost) : 0;
	for (size_t i = 0; i < innermost; i++) {
		const struct remembered_frame *frame = &memo->frames[innermost - i];

		recipe->words[i] = (struct opscope_word){ whole_address(memo, frame->return_slot),
							  frame->returns_to };
	}
	__atomic_store_n(&recipe->word_count, innermost, __ATOMIC_RELEASE);
}
