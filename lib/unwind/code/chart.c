// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/chart.h"

void chart_reset(struct chart *chart, uint64_t start, uint64_t limit)
{
	chart->start = chart->extent = start;
	chart->limit = limit;
	chart->cells.count = 0;
	intern_table_free(&chart->frames);
	chart->frames = (struct intern_table){ 0 };
	chart_commit(chart);
}

void chart_free(struct chart *chart)
{
	vec_free(&chart->cells);
	vec_free(&chart->changes);
	intern_table_free(&chart->frames);
}

bool chart_set(struct chart *chart, uint64_t address, struct cell cell)
{
	size_t index = (address - chart->start) / 2;

	if (!chart_holds(chart, address) ||
	    (index >= chart->cells.count && !vec_resize(&chart->cells, index + 64)) ||
	    !vec_push(&chart->changes, (struct cell_change){ index, chart->cells.items[index] }))
		return false;
	chart->cells.items[index] = cell;
	return true;
}

uint16_t chart_intern_frame(struct chart *chart, const struct frame *frame)
{
	uint32_t id = intern(&chart->frames, frame, sizeof(*frame));

	return id <= UINT16_MAX ? id : 0;
}

bool chart_add_instruction(struct chart *chart, const struct instruction *insn, uint16_t frame)
{
	struct cell cell = chart_get(chart, insn->address);

	cell.kind = CELL_INSTRUCTION;
	cell.frame = frame;
	chart->extent = MAX(chart->extent, insn->address + insn->length);
	return chart_set(chart, insn->address, cell) &&
	       (insn->length == 2 ||
		chart_set(chart, insn->address + 2, (struct cell){ .kind = CELL_REST }));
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
