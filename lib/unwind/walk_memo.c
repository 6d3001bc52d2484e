// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/walk_memo.h"

/* Whether all of the copy is near enough to `root_sp` for low halves to tell addresses apart. */
static bool lies_below(const struct user_context *context, uint64_t root_sp)
{
	return context->range_count && root_sp - context->ranges->start <= MEMO_SPAN_MAX &&
	       context->ranges[context->range_count - 1].start - context->ranges->start <=
		       MEMO_SPAN_MAX;
}

static ALWAYS_INLINE bool returns_to(const struct remembered_frame *frame, uint64_t word,
				     const uint8_t word_size)
{
	return word_size == 4 ? (uint32_t)word == (uint32_t)frame->returns_to :
				word == frame->returns_to;
}

static ALWAYS_INLINE size_t count_intact(const struct walk_memo *memo,
					 const struct user_context *context,
					 const uint8_t word_size)
{
	const struct remembered_frame *frame = memo->frames + 1, *end = memo->frames + memo->count;
	size_t words = MIN(context->word_count, memo->count - 1);

	for (size_t i = context->word_count; words; words--, frame++) {
		const struct stack_word *word = &context->words[--i];

		if ((uint32_t)word->address != frame->return_slot ||
		    !returns_to(frame, word->value, word_size))
			break;
	}
	for (size_t i = context->range_count; i--;) {
		const struct stack_range *range = &context->ranges[i];
		const uint32_t start = range->start, last = range->size - word_size;
		const uint8_t *bytes = range->bytes;

		for (;
		     frame < end && range->size >= word_size && frame->return_slot - start <= last;
		     frame++)
			if (!returns_to(frame,
					load_word(bytes + (frame->return_slot - start), word_size),
					word_size))
				return frame - memo->frames;
	}
	return frame - memo->frames;
}

size_t walk_memo_count_intact(const struct walk_memo *memo, const struct user_context *context)
{
	if (!memo->count || memo->arch != context->arch || !lies_below(context, memo->root_sp))
		return 0;
	return context->arch->word_size == 4 ? count_intact(memo, context, 4) :
					       count_intact(memo, context, 8);
}

static bool remember_root(struct walk_memo *memo, const struct user_context *context,
			  const struct walk_frame *root)
{
	if (root->return_slot != RETURN_SLOT_NONE_NEEDED || !context->range_count)
		return false;

	uint64_t outer = context->ranges[context->range_count - 1].start;

	memo->arch = context->arch;
	memo->root_sp = outer + (root->sp - (uint32_t)outer);
	memo->frames[0] = (struct remembered_frame){
		.pc = (root->address + 1) | root->thumb,
		.sp = root->sp,
	};
	return lies_below(context, memo->root_sp);
}

void walk_memo_update(struct walk_memo *memo, const struct user_context *context, size_t kept,
		      const struct walk_frame *frames, size_t count)
{
	memo->count = 0;
	if (!count)
		return;

	const struct walk_frame *frame = &frames[count - 1];

	if (!kept) {
		if (!remember_root(memo, context, frame--))
			return;
		kept = 1;
	}
	/* The first frame is never one to keep, since nothing called it from there. */
	for (; frame > frames && frame->return_slot && kept < MEMO_FRAMES_MAX; frame--, kept++) {
		struct remembered_frame *remembered = &memo->frames[kept];

		remembered->pc = (frame->address + 1) | frame->thumb;
		remembered->returns_to = frame->returns_to;
		remembered->sp = frame->sp;
		remembered->return_slot = frame->return_slot;
		remembered->call = frame->call;
	}
	memo->count = kept;
}
