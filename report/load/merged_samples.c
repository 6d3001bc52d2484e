// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/merged_samples.h"

#include "lib/base/map.h"

/* NOTE_TAKEN dates from when the block was written, which ended its last merged samples. */
static uint64_t end_of(const struct segment_block *block)
{
	uint64_t end_us = 0;

	vec_for_each(note, &block->notes)
		end_us = MAX(end_us, note->time_us);
	vec_for_each(sample, &block->samples)
		end_us = MAX(end_us, sample->time_us);
	return end_us;
}

struct error *merged_samples_measure(const struct session_run *run,
				     const struct segment_block *block, length_list *lengths)
{
	CLEANUP(u64_map_free) struct u64_map later = {}; /* by CPU and event: an index, plus 1 */
	CLEANUP(vec_free) VEC(size_t) followers = {};	 /* of each sample, likewise */
	uint64_t block_end_us = end_of(block);

	TRY_ALLOC(vec_resize(lengths, block->samples.count));
	TRY_ALLOC(vec_resize(&followers, block->samples.count));
	for (size_t i = block->samples.count; i--;) {
		const struct session_sample *sample = &block->samples.items[i];
		uint64_t key = pair_key(sample->cpu, sample->event),
			 next = u64_map_get(&later, key);

		/* A sample that waited to be unwound is written after later ones. */
		while (next && block->samples.items[next - 1].time_us < sample->time_us)
			next = followers.items[next - 1];
		followers.items[i] = next;

		uint64_t end_us = next ? block->samples.items[next - 1].time_us : block_end_us;

		TRY_ALLOC(u64_map_set(&later, key, i + 1));
		if (run->events[sample->event].unit == UNIT_NANOSECONDS)
			lengths->items[i] = MIN(sample->weight / NSEC_PER_USEC, UINT32_MAX);
		else
			lengths->items[i] =
				MIN(end_us - MIN(end_us, sample->time_us), SESSION_MERGED_US_MAX);
	}
	return NULL;
}
