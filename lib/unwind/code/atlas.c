// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/atlas.h"

#include "lib/unwind/code/function.h"

/* What a row may hold in place of the id of a rule. */
#define ROW_UNKNOWN 0
#define ROW_DATA UINT32_MAX
#define ROW_AMBIGUOUS (UINT32_MAX - 1)

void atlas_free(struct atlas *atlas)
{
	vec_free(&atlas->stretches);
	vec_free(&atlas->rows);
	intern_table_free(&atlas->rules);
	*atlas = (struct atlas){ 0 };
}

const struct stretch *atlas_before(const struct atlas *atlas, uint64_t address, uint64_t *next)
{
	size_t after = vec_upper_bound(&atlas->stretches, start, address);

	if (after < atlas->stretches.count)
		*next = MIN(*next, atlas->stretches.items[after].start);
	return after ? &atlas->stretches.items[after - 1] : NULL;
}

static bool insert(struct atlas *atlas, struct stretch stretch)
{
	size_t at = vec_upper_bound(&atlas->stretches, start, stretch.start);

	if (!vec_push(&atlas->stretches, stretch))
		return false;

	struct stretch *items = atlas->stretches.items;

	memmove(&items[at + 1], &items[at], (atlas->stretches.count - 1 - at) * sizeof(*items));
	items[at] = stretch;
	return true;
}

static void copy_place(struct place *to, const struct place *from)
{
	to->kind = from->kind;
	to->reg = from->reg;
	to->offset = from->offset;
}

static uint32_t intern_rule(struct atlas *atlas, const struct frame_rule *rule)
{
	struct frame_rule key;

	memset(&key, 0, sizeof(key)); /* its padding too */
	key.kind = rule->kind;
	key.method = rule->method;
	key.cfa_register = rule->cfa_register;
	key.cfa_is_loaded = rule->cfa_is_loaded;
	key.cfa_offset = rule->cfa_offset;
	key.cfa_addend = rule->cfa_addend;
	copy_place(&key.return_address, &rule->return_address);
	for (size_t i = 0; i < FRAME_REGISTERS_MAX; i++)
		copy_place(&key.frame_registers[i], &rule->frame_registers[i]);
	return intern(&atlas->rules, &key, sizeof(key));
}

static uint32_t row_of_cell(struct atlas *atlas, const struct flow *flow, uint64_t address,
			    struct cell cell)
{
	if (cell.kind != CELL_INSTRUCTION)
		return cell.kind == CELL_DATA ? ROW_DATA : ROW_UNKNOWN;
	if (!cell.frame)
		return ROW_AMBIGUOUS;

	struct frame frame = *chart_frame(&flow->chart, cell.frame);

	frame.lr_save_is_held_back &= address < flow->findings.prologue_end;

	struct frame_rule rule =
		frame_to_rule(&frame, flow->code->arch, function_frame_pointer(flow));

	return intern_rule(atlas, &rule);
}

/* Padding never runs. As in a compiler's table, it shares the row of what is before it. */
static unsigned int length_without_row(const struct flow *flow, uint64_t address, struct cell cell)
{
	struct instruction insn;

	if (cell.kind != CELL_FREE)
		return cell.kind == CELL_REST ? 2 : 0;
	code_decode(flow->code, address, flow->set, &insn);
	return insn.operation == OP_PADDING ? insn.length : 0;
}

bool atlas_add_function(struct atlas *atlas, const struct flow *flow, uint64_t end)
{
	uint64_t start = flow->chart.start;
	size_t first = atlas->rows.count;
	struct cell last = { .kind = CELL_REST };

	for (uint64_t address = start, length; address < end; address += length ?: 2) {
		struct cell cell = chart_get(&flow->chart, address);

		length = length_without_row(flow, address, cell);
		if (length || (cell.kind == last.kind && cell.frame == last.frame &&
			       address != flow->findings.prologue_end))
			continue;
		last = cell;

		struct atlas_row row = { address - start, row_of_cell(atlas, flow, address, cell) };

		if ((atlas->rows.count == first || vec_last(&atlas->rows)->rule != row.rule) &&
		    !vec_push(&atlas->rows, row))
			return false;
	}
	return insert(atlas, (struct stretch){ start, end - start, first, atlas->rows.count - first,
					       flow->set, true });
}

bool atlas_add_unknown(struct atlas *atlas, uint64_t start, uint64_t end, bool is_one_piece)
{
	return insert(atlas, (struct stretch){ .start = start,
					       .size = end - start,
					       .is_one_piece = is_one_piece });
}

enum instruction_set atlas_read(const struct atlas *atlas, const struct stretch *stretch,
				uint64_t address, struct frame_rule *rule)
{
	if (!stretch->row_count)
		return SET_UNKNOWN;

	const VEC(struct atlas_row) rows = { &atlas->rows.items[stretch->first_row],
					     stretch->row_count, 0 };
	size_t after = vec_upper_bound(&rows, offset, address - stretch->start);
	uint32_t id = after ? rows.items[after - 1].rule : ROW_UNKNOWN;

	if (id == ROW_UNKNOWN || id == ROW_DATA)
		return id == ROW_DATA ? SET_DATA : SET_UNKNOWN;
	if (id == ROW_AMBIGUOUS)
		*rule = (struct frame_rule){ .kind = RULE_UNKNOWN, .method = METHOD_CODE };
	else
		*rule = *(const struct frame_rule *)intern_get(&atlas->rules, id);
	return stretch->set;
}
