// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/walk_memo.h"

/* The memo looks only at the last range of a copy, where the outer frames are. */
static const struct stack_range *outer_range(const struct user_context *context)
{
	if (!context->range_count)
		return NULL;

	const struct stack_range *range = &context->ranges[context->range_count - 1];

	/* All of the copy is near enough for low halves to tell its addresses apart. */
	return range->size >= context->arch->word_size && range->size <= MEMO_SPAN_MAX &&
			       range->start - context->ranges->start <= MEMO_SPAN_MAX ?
		       range :
		       NULL;
}

static ALWAYS_INLINE size_t count_intact(const struct walk_memo *memo,
					 const struct stack_range *range, const uint8_t word_size)
{
	const struct remembered_frame *frame = memo->frames + 1, *end = memo->frames + memo->count;
	const uint32_t start = range->start, last = range->size - word_size;
	const uint8_t *bytes = range->bytes;

	for (; frame < end && frame->return_slot - start <= last; frame++) {
		uint64_t word = load_word(bytes + (frame->return_slot - start), word_size);

		if (word_size == 4 ? (uint32_t)word != (uint32_t)frame->returns_to :
				     word != frame->returns_to)
			break;
	}
	return frame - memo->frames;
}

size_t walk_memo_count_intact(const struct walk_memo *memo, const struct user_context *context)
{
	const struct stack_range *range = outer_range(context);

	if (!memo->count || !range || memo->arch != context->arch ||
	    memo->root_sp - range->start > range->size)
		return 0;
	return context->arch->word_size == 4 ? count_intact(memo, range, 4) :
					       count_intact(memo, range, 8);
}

void walk_memo_update(struct walk_memo *memo, const struct user_context *context, size_t kept,
		      const struct walk_frame *frames, size_t count)
{
	const struct stack_range *range = outer_range(context);
	uint8_t word_size = context->arch->word_size;

	memo->count = range && count ? kept : 0;
	if (!range || !count)
		return;

	const struct walk_frame *frame = &frames[count - 1];
	const uint32_t start = range->start, last = range->size - word_size;

	if (!kept) {
		if (frame->return_slot != RETURN_SLOT_NONE_NEEDED ||
		    frame->sp - start > range->size)
			return;
		memo->arch = context->arch;
		memo->root_sp = range->start + (frame->sp - start);
		memo->frames[memo->count++] = (struct remembered_frame){
			.pc = (frame->address + 1) | frame->thumb,
			.sp = frame->sp,
		};
		frame--;
	}
	/* The first frame is never one to keep, since nothing called it from there. */
	for (; frame > frames && frame->return_slot && frame->return_slot - start <= last &&
	       memo->count < MEMO_FRAMES_MAX;
	     frame--)
		memo->frames[memo->count++] = (struct remembered_frame){
			.pc = (frame->address + 1) | frame->thumb,
			.returns_to =
				load_word(range->bytes + (frame->return_slot - start), word_size),
			.sp = frame->sp,
			.return_slot = frame->return_slot,
		};
}
