// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/arch/frame_rule.h"

#include <inttypes.h>

struct frame_rule rule_at_entry(const struct arch *arch, enum rule_method method)
{
	struct frame_rule rule = { .kind = RULE_FRAME,
				   .method = method,
				   .cfa_register = arch->sp,
				   .return_address = place_in_register(arch->lr) };

	if (arch->lr == NO_REGISTER) {
		rule.cfa_offset = arch->word_size;
		rule.return_address = place_on_stack(-arch->word_size);
	}
	for (size_t i = 0; i < arch->frame_register_count; i++)
		rule.frame_registers[i] = place_in_register(arch->frame_registers[i]);
	return rule;
}

void rule_set_place(struct frame_rule *rule, const struct arch *arch, uint8_t reg,
		    struct place place)
{
	if (reg == arch->lr)
		rule->return_address = place;
	for (size_t i = 0; i < arch->frame_register_count; i++)
		if (reg == arch->frame_registers[i])
			rule->frame_registers[i] = place;
}

static void print_place(FILE *out, const struct arch *arch, struct place place)
{
	if (place.kind == PLACE_REGISTER)
		fputs(arch->register_names[place.reg], out);
	else if (place.kind == PLACE_STACK)
		fprintf(out, "cfa%+" PRId32, place.offset);
	else if (place.kind == PLACE_MEMORY)
		fprintf(out, "%s%+" PRId32, arch->register_names[place.reg], place.offset);
	else
		fputs("lost", out);
}

void rule_print(FILE *out, const struct arch *arch, const struct frame_rule *rule)
{
	static const char *const kinds[] = { [RULE_OUTERMOST] = "outermost",
					     [RULE_SIGNAL] = "signal-frame",
					     [RULE_COMPLEX] = "complex",
					     [RULE_STACK_SWITCH] = "stack-switch" };
	static const char *const methods[] = { [METHOD_DWARF] = "dwarf",
					       [METHOD_EXIDX] = "exidx",
					       [METHOD_CODE] = "code",
					       [METHOD_FRAME_POINTER] = "fp",
					       [METHOD_GO] = "go" };

	if (rule->kind == RULE_UNKNOWN) {
		fputs("unknown", out);
		return;
	}
	if (rule->kind == RULE_FRAME) {
		const char *base = arch->register_names[rule->cfa_register];

		if (rule->cfa_is_loaded)
			fprintf(out, "cfa=[%s%+" PRId32 "]%+" PRId32, base, rule->cfa_offset,
				rule->cfa_addend);
		else
			fprintf(out, "cfa=%s%+" PRId32, base, rule->cfa_offset);
		fputs(" ra=", out);
		print_place(out, arch, rule->return_address);
	} else {
		fputs(kinds[rule->kind], out);
	}
	fprintf(out, " via=%s", methods[rule->method]);
}
