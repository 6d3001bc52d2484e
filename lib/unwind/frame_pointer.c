// SPDX-License-Identifier: GPL-2.0-or-later
/* Steps out of generated code, whose bytes we cannot see, by its frame records. */
#include "lib/unwind/cursor.h"

enum caller {
	CALLER_NONE,
	CALLER_POSSIBLE,
	CALLER_THROUGH_POINTER, /* the only way in which an image can call generated code */
};

static enum caller judge(struct cursor *cursor, uint64_t address)
{
	struct cursor trial = *cursor;

	trial.role = ROLE_RETURN;

	const struct code_region *region = cursor_find_code(&trial, &address);

	/* An executable stack is anonymous code too. */
	if (!region || cursor_range_at(&trial, address))
		return CALLER_NONE;
	if (region->kind != CODE_IMAGE || !region->rules)
		return CALLER_POSSIBLE;

	const struct step *step = unwind_rules_step(region->rules, address - region->bias,
						    ROLE_RETURN, cursor->space->pace);

	if (step->call == CALL_INDIRECT)
		return CALLER_THROUGH_POINTER;
	return step->call || step->rule.kind == RULE_SIGNAL ? CALLER_POSSIBLE : CALLER_NONE;
}

static bool find_record(struct cursor *cursor, struct frame_rule *rule, uint64_t *return_address)
{
	const struct arch *arch = cursor->arch;
	bool may_be_either = cursor->role == ROLE_INTERRUPTED_ANY_STATE;

	for (const struct frame_record *layout = arch->frame_records; layout->fp; layout++) {
		uint64_t fp = cursor->registers[layout->fp];

		if (!cursor_knows(cursor, layout->fp) ||
		    (!may_be_either && layout->thumb != (cursor->pc & arch->thumb_bit)) ||
		    fp % arch->word_size || fp + layout->saved_fp < cursor_sp(cursor) ||
		    !cursor_read(cursor, fp + layout->return_address, return_address) ||
		    judge(cursor, *return_address) == CALLER_NONE)
			continue;
		*rule = rule_at_entry(arch, METHOD_FRAME_POINTER);
		rule->cfa_register = layout->fp;
		rule->cfa_offset = layout->end;
		rule->return_address = place_on_stack(layout->return_address - layout->end);
		rule_set_place(rule, arch, layout->fp,
			       place_on_stack(layout->saved_fp - layout->end));
		return true;
	}
	return false;
}

/*
 * In a prologue, an epilogue or a leaf, the frame pointer is still the caller's, and following it
 * would skip that caller.
 */
static bool find_frameless_caller(struct cursor *cursor, struct frame_rule *rule,
				  uint64_t *return_address)
{
	const struct arch *arch = cursor->arch;
	uint64_t sp = cursor_sp(cursor);

	*rule = rule_at_entry(arch, METHOD_FRAME_POINTER);
	if (arch->lr != NO_REGISTER) {
		if (!cursor_knows(cursor, arch->lr))
			return false;
		*return_address = cursor->registers[arch->lr];
	} else {
		if (!cursor_read(cursor, sp, return_address))
			return false;
		if (*return_address == cursor->registers[arch->frame_registers[0]]) {
			rule->cfa_offset += arch->word_size; /* it has just been pushed */
			if (!cursor_read(cursor, sp + arch->word_size, return_address))
				return false;
		}
	}
	return judge(cursor, *return_address) == CALLER_THROUGH_POINTER;
}

enum stack_end cursor_follow_frame_pointer(struct cursor *cursor)
{
	struct frame_rule rule, frameless_rule;
	uint64_t recorded = 0, pending = 0;
	bool has_record = find_record(cursor, &rule, &recorded);

	if (cursor->role != ROLE_RETURN &&
	    find_frameless_caller(cursor, &frameless_rule, &pending) &&
	    (!has_record || (pending ^ recorded) & cursor->address_mask))
		rule = frameless_rule;
	else if (!has_record)
		return STACK_ANONYMOUS_CODE;

	cursor->sp_is_guess = false;

	enum stack_end end = cursor_apply_rule(cursor, &rule);

	cursor->sp_is_guess = true;
	return end;
}
