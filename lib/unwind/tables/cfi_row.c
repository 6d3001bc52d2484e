// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/tables/cfi_row.h"

#include <dwarf.h>

#define X86_64_RIP 16
#define OFFSET_MAX (1 << 30)

struct expression {
	const Dwarf_Op *next, *end;
};

/* Takes the next operation if it is `atom`. */
static const Dwarf_Op *take(struct expression *expression, uint8_t atom)
{
	if (expression->next == expression->end || expression->next->atom != atom)
		return NULL;
	return expression->next++;
}

static bool to_offset(Dwarf_Word value, int32_t *offset)
{
	*offset = value;
	return value + OFFSET_MAX < 2 * (Dwarf_Word)OFFSET_MAX;
}

static bool take_register_sum(const struct arch *arch, struct expression *expression, uint8_t *reg,
			      int32_t *offset)
{
	if (expression->next == expression->end)
		return false;

	const Dwarf_Op *op = expression->next++;
	bool is_extended = op->atom == DW_OP_bregx;
	Dwarf_Word number = is_extended ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;

	*reg = number;
	return number < arch->register_count &&
	       to_offset(is_extended ? op->number2 : op->number, offset);
}

static bool take_addend(struct expression *expression, int32_t *addend)
{
	const Dwarf_Op *op = take(expression, DW_OP_plus_uconst);

	return to_offset(op ? op->number : 0, addend);
}

/* GNU ld describes a whole x86-64 PLT by + (((rip & 15) >= N) << 3): a stub pushes at byte N. */
static bool take_plt_push(struct expression *expression, uint64_t address, int32_t *offset)
{
	const Dwarf_Op *rip = take(expression, DW_OP_breg0 + X86_64_RIP);

	if (!rip)
		return true;
	if (rip->number || !take(expression, DW_OP_lit15) || !take(expression, DW_OP_and) ||
	    expression->next == expression->end)
		return false;

	unsigned int pushed_from = expression->next++->atom - DW_OP_lit0;

	*offset += (address & 15) >= pushed_from ? 8 : 0;
	return pushed_from < 32 && take(expression, DW_OP_ge) && take(expression, DW_OP_lit3) &&
	       take(expression, DW_OP_shl) && take(expression, DW_OP_plus);
}

static bool read_cfa(const struct arch *arch, Dwarf_Frame *row, uint64_t address,
		     struct frame_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count) || !count)
		return false;

	struct expression expression = { ops, ops + count };

	if (!take_register_sum(arch, &expression, &rule->cfa_register, &rule->cfa_offset) ||
	    !take_plt_push(&expression, address, &rule->cfa_offset))
		return false;
	rule->cfa_is_loaded = take(&expression, DW_OP_deref);
	if (rule->cfa_is_loaded && !take_addend(&expression, &rule->cfa_addend))
		return false;
	return expression.next == expression.end;
}

enum column {
	COLUMN_PLACE,
	COLUMN_UNTOUCHED,
	COLUMN_UNDEFINED, /* libdw says so also of most registers that the table does not mention */
	COLUMN_IS_CFA,
	COLUMN_COMPLEX,
};

static enum column read_location(const struct arch *arch, struct expression expression,
				 struct place *place)
{
	const Dwarf_Op *op = take(&expression, DW_OP_regx);

	if (op) {
		*place = place_in_register(op->number);
		return op->number < arch->register_count ? COLUMN_PLACE : COLUMN_COMPLEX;
	}

	*place = place_on_stack(0);
	if (!take(&expression, DW_OP_call_frame_cfa) || !take_addend(&expression, &place->offset))
		return COLUMN_COMPLEX;
	if (expression.next == expression.end)
		return COLUMN_PLACE;
	if (place->offset)
		return COLUMN_COMPLEX;
	if (take(&expression, DW_OP_stack_value))
		return COLUMN_IS_CFA;

	place->kind = PLACE_MEMORY;
	if (!take_register_sum(arch, &expression, &place->reg, &place->offset))
		return COLUMN_COMPLEX;
	return expression.next == expression.end ? COLUMN_PLACE : COLUMN_COMPLEX;
}

static enum column read_column(const struct arch *arch, Dwarf_Frame *row, int reg,
			       struct place *place)
{
	Dwarf_Op storage[3], *ops;
	size_t count;

	*place = place_in_register(reg);
	if (dwarf_frame_register(row, reg, storage, &ops, &count))
		return COLUMN_COMPLEX;
	if (!count)
		return ops ? COLUMN_UNDEFINED : COLUMN_UNTOUCHED;
	return read_location(arch, (struct expression){ ops, ops + count }, place);
}

static bool is_expressible(enum column column)
{
	return column < COLUMN_IS_CFA;
}

static enum rule_kind read_row(const struct arch *arch, Dwarf_Frame *row, uint64_t address,
			       struct frame_rule *rule)
{
	int usual_column = arch->lr == NO_REGISTER ? X86_64_RIP : arch->lr;
	int return_column = dwarf_frame_info(row, NULL, NULL, NULL);

	if (return_column != usual_column && (unsigned int)return_column >= arch->register_count)
		return RULE_UNKNOWN;

	enum column column = read_column(arch, row, return_column, &rule->return_address);

	if (column == COLUMN_UNDEFINED && return_column == usual_column)
		return RULE_OUTERMOST;
	if (column == COLUMN_UNTOUCHED && return_column >= arch->register_count)
		return RULE_UNKNOWN;
	if (!is_expressible(column) || !read_cfa(arch, row, address, rule))
		return RULE_COMPLEX;

	struct place sp;

	/* In longjmp() the caller's sp is not the CFA. */
	column = read_column(arch, row, arch->sp, &sp);
	if (column == COLUMN_PLACE || column == COLUMN_COMPLEX)
		return RULE_COMPLEX;
	for (size_t i = 0; i < arch->frame_register_count; i++)
		if (!is_expressible(read_column(arch, row, arch->frame_registers[i],
						&rule->frame_registers[i])))
			return RULE_COMPLEX;
	return RULE_FRAME;
}

struct frame_rule cfi_row_rule(const struct arch *arch, Dwarf_Frame *row, uint64_t address)
{
	struct frame_rule rule = { .kind = RULE_FRAME, .method = METHOD_DWARF };
	enum rule_kind kind = read_row(arch, row, address, &rule);

	return kind == RULE_FRAME ? rule :
				    (struct frame_rule){ .kind = kind, .method = METHOD_DWARF };
}
