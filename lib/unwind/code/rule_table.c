// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/rule_table.h"

#include "lib/unwind/code/function.h"

/* What a row may hold in place of the id of a rule. */
#define ROW_UNKNOWN 0
#define ROW_DATA UINT32_MAX
#define ROW_AMBIGUOUS (UINT32_MAX - 1)

void rule_table_free(struct rule_table *table)
{
	vec_free(&table->stretches);
	vec_free(&table->rows);
	intern_table_free(&table->rules);
	*table = (struct rule_table){ 0 };
}

const struct stretch *rule_table_before(const struct rule_table *table, uint64_t address,
					uint64_t *next)
{
	size_t after = vec_upper_bound(&table->stretches, start, address);

	if (after < table->stretches.count)
		*next = MIN(*next, table->stretches.items[after].start);
	return after ? &table->stretches.items[after - 1] : NULL;
}

const struct stretch *rule_table_find(const struct rule_table *table, uint64_t address)
{
	uint64_t next = UINT64_MAX;
	const struct stretch *stretch = rule_table_before(table, address, &next);

	return stretch && address < stretch_end(stretch) ? stretch : NULL;
}

static bool insert(struct rule_table *table, struct stretch stretch)
{
	size_t at = vec_upper_bound(&table->stretches, start, stretch.start);

	if (!vec_push(&table->stretches, stretch))
		return false;

	struct stretch *items = table->stretches.items;

	memmove(&items[at + 1], &items[at], (table->stretches.count - 1 - at) * sizeof(*items));
	items[at] = stretch;
	return true;
}

static void copy_place(struct place *to, const struct place *from)
{
	to->kind = from->kind;
	to->reg = from->reg;
	to->offset = from->offset;
}

static uint32_t intern_rule(struct rule_table *table, const struct frame_rule *rule)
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
	return intern(&table->rules, &key, sizeof(key));
}

static uint32_t row_of_cell(struct rule_table *table, const struct flow *flow, uint32_t address,
			    struct cell cell)
{
	if (cell.kind != CELL_INSTRUCTION)
		return cell.kind == CELL_DATA ? ROW_DATA : ROW_UNKNOWN;
	if (!cell.frame)
		return ROW_AMBIGUOUS;

	struct frame frame = *halfword_map_frame(&flow->halfwords, cell.frame);

	frame.lr_save_is_held_back &= address < flow->findings.prologue_end;

	struct frame_rule rule =
		frame_to_rule(&frame, flow->code->arch, function_frame_pointer(flow));

	return intern_rule(table, &rule);
}

/* Padding never runs. As in a compiler's table, it shares the row of what is before it. */
static unsigned int length_without_row(const struct flow *flow, uint32_t address, struct cell cell)
{
	struct instruction insn;

	if (cell.kind != CELL_FREE)
		return cell.kind == CELL_REST ? 2 : 0;
	code_decode(flow->code, address, flow->set, &insn);
	return insn.operation == OP_PADDING ? insn.length : 0;
}

bool rule_table_add_function(struct rule_table *table, const struct flow *flow, uint32_t end)
{
	uint32_t start = flow->halfwords.start, prologue_end = flow->findings.prologue_end;
	size_t first = table->rows.count;
	struct cell last = { .kind = CELL_REST };

	for (uint32_t address = start, length; address < end; address += length ?: 2) {
		if (last.kind == CELL_INSTRUCTION || last.kind == CELL_DATA)
			address = halfword_map_skip_alike(
				&flow->halfwords, address,
				address <= prologue_end ? MIN(prologue_end, end) : end, last);
		if (address >= end)
			break;

		struct cell cell = halfword_map_get(&flow->halfwords, address);

		length = length_without_row(flow, address, cell);
		if (length ||
		    (cell.kind == last.kind && cell.frame == last.frame && address != prologue_end))
			continue;
		last = cell;

		struct rule_table_row row = { address - start,
					      row_of_cell(table, flow, address, cell) };

		if ((table->rows.count == first || vec_last(&table->rows)->rule != row.rule) &&
		    !vec_push(&table->rows, row))
			return false;
	}
	return insert(table, (struct stretch){ code_full_address(flow->code, start), end - start,
					       first, table->rows.count - first, flow->set, true });
}

bool rule_table_add_unknown(struct rule_table *table, const struct code *code, uint32_t start,
			    uint32_t end, bool is_one_piece)
{
	return insert(table, (struct stretch){ .start = code_full_address(code, start),
					       .size = end - start,
					       .is_one_piece = is_one_piece });
}

enum instruction_set rule_table_read(const struct rule_table *table, const struct stretch *stretch,
				     uint64_t address, struct frame_rule *rule)
{
	if (!stretch->row_count)
		return SET_UNKNOWN;

	const VEC(struct rule_table_row) rows = { &table->rows.items[stretch->first_row],
						  stretch->row_count, 0 };
	size_t after = vec_upper_bound(&rows, offset, address - stretch->start);
	uint32_t id = after ? rows.items[after - 1].rule : ROW_UNKNOWN;

	if (id == ROW_UNKNOWN || id == ROW_DATA)
		return id == ROW_DATA ? SET_DATA : SET_UNKNOWN;
	if (id == ROW_AMBIGUOUS)
		*rule = (struct frame_rule){ .kind = RULE_UNKNOWN, .method = METHOD_CODE };
	else
		*rule = *(const struct frame_rule *)intern_get(&table->rules, id);
	return stretch->set;
}
