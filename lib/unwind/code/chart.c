// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/chart.h"

#define FRAMES_MAX 4096 /* in one function */

void chart_reset(struct chart *chart, uint64_t start, uint64_t limit)
{
	chart->start = chart->extent = start;
	chart->limit = limit;
	chart->cells.count = 0;
	chart->frames.count = 0;
	memset(chart->buckets, 0, sizeof(chart->buckets));
	chart_commit(chart);
}

void chart_free(struct chart *chart)
{
	vec_free(&chart->cells);
	vec_free(&chart->changes);
	vec_free(&chart->frames);
}

/* Makes room to change `count` cells from `index` on. */
static inline bool make_room(struct chart *chart, size_t index, size_t count)
{
	return (index + count <= chart->cells.count || vec_resize(&chart->cells, index + 64)) &&
	       vec_reserve(&chart->changes, chart->changes.count + count);
}

static inline void change_cell(struct chart *chart, size_t index, struct cell cell)
{
	chart->changes.items[chart->changes.count++] =
		(struct cell_change){ index, chart->cells.items[index] };
	chart->cells.items[index] = cell;
}

bool chart_set(struct chart *chart, uint64_t address, struct cell cell)
{
	size_t index = (address - chart->start) / 2;

	if (!chart_holds(chart, address) || !make_room(chart, index, 1))
		return false;
	change_cell(chart, index, cell);
	return true;
}

static unsigned int bucket_of(const struct frame *frame)
{
	uint32_t hash = frame->sp;

	for (unsigned int i = 0; i < FRAME_REGISTERS_MAX; i++)
		hash = hash * 31 + frame->pointers[i] + frame->holders[i];
	return hash * UINT32_C(0x9e3779b9) / (UINT32_MAX / FRAME_BUCKETS + 1);
}

/* A function has few frames, so an intern_table would cost more to set up than to use. */
uint16_t chart_intern_frame(struct chart *chart, const struct frame *frame)
{
	uint16_t *bucket = &chart->buckets[bucket_of(frame)];

	for (uint16_t id = *bucket; id; id = chart->frames.items[id - 1].same_bucket) {
		if (frames_equal(frame, chart_frame(chart, id)))
			return id;
	}
	if (chart->frames.count == FRAMES_MAX ||
	    !vec_push(&chart->frames, (struct chart_frame){ *frame, *bucket }))
		return 0;
	*bucket = chart->frames.count;
	return *bucket;
}

bool chart_add_instruction(struct chart *chart, const struct instruction *insn, uint16_t frame)
{
	size_t index = (insn->address - chart->start) / 2;
	uint64_t end = insn->address + insn->length;

	if (insn->address < chart->start || end - 2 >= chart->limit || !make_room(chart, index, 2))
		return false;
	chart->extent = MAX(chart->extent, end);
	change_cell(chart, index,
		    (struct cell){ frame, CELL_INSTRUCTION, chart->cells.items[index].is_guess });
	if (insn->length == 4)
		change_cell(chart, index + 1, (struct cell){ .kind = CELL_REST });
	return true;
}

void chart_commit(struct chart *chart)
{
	chart->changes.count = 0;
	chart->committed_extent = chart->extent;
}

void chart_undo(struct chart *chart)
{
	for (; chart->changes.count; chart->changes.count--)
		chart->cells.items[vec_last(&chart->changes)->index] =
			vec_last(&chart->changes)->old;
	chart->extent = chart->committed_extent;
}
