// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/chain.h"

#include "lib/unwind/steps.h"

static const struct step *step_in(const struct code_region *region, uint64_t address,
				  enum step_role role)
{
	if (!region || region->kind != CODE_IMAGE || !region->rules)
		return NULL;

	const struct step *step =
		unwind_rules_step(region->rules, address - region->bias, role, NULL);

	return step->is_unreadable ? NULL : step;
}

/* The image decides: without registers, nothing else tells a 32-bit task on a 64-bit kernel. */
static bool has_thumb(const struct code_region *region, const struct arch *arch)
{
	return (region && region->rules ? image_arch(unwind_rules_image(region->rules)) : arch)
		->thumb_bit;
}

static bool caller_is_in_link_register(const struct user_context *context, const struct step *step)
{
	uint8_t lr = context->arch->lr;

	return step && step->rule.kind == RULE_FRAME && lr != NO_REGISTER &&
	       context->known_registers & 1U << lr &&
	       step->rule.return_address.kind == PLACE_REGISTER &&
	       step->rule.return_address.reg == lr;
}

/* A function that has made no frame record leaves its caller's in place, which a chain skips. */
static bool hides_caller(const struct arch *arch, const struct step *step)
{
	if (!step || step->rule.kind != RULE_FRAME)
		return false;
	if (arch->lr == NO_REGISTER)
		return step->rule.cfa_register == arch->sp;
	return step->rule.frame_registers[0].kind == PLACE_REGISTER;
}

/* False if nothing can have called from there. `step` is the callee's, and then its own. */
static bool frame_of_caller(const struct arch *arch, struct address_space *space, uint64_t address,
			    struct walk_frame *frame, const struct step **step)
{
	bool was_interrupted = *step && (*step)->rule.kind == RULE_SIGNAL;

	address &= ~arch->signature_mask;
	frame->region = space->find(space, address);
	if (!frame->region)
		return false;
	*step = step_in(frame->region, address, ROLE_RETURN);

	bool is_trampoline = *step && (*step)->rule.kind == RULE_SIGNAL;
	bool follows_call = !*step || (*step)->call || (*step)->rule.kind == RULE_OUTERMOST;

	frame->thumb = has_thumb(frame->region, arch) && address & 1;
	frame->interrupted = !follows_call && was_interrupted;
	frame->address = address - frame->thumb;
	if (follows_call && !is_trampoline)
		frame->address -= frame->address > frame->region->start;
	return follows_call || is_trampoline || was_interrupted;
}

static enum stack_end take_unchecked(const struct arch *arch, struct call_chain chain,
				     struct address_space *space, struct walk_frame *frames,
				     size_t capacity, size_t *count)
{
	for (; *count < chain.depth; ++*count) {
		uint64_t address = chain.addresses[*count] & ~arch->signature_mask;
		const struct code_region *region = space->find(space, address);

		if (!region)
			break;
		if (*count == capacity)
			return STACK_TOO_DEEP;
		frames[*count] =
			(struct walk_frame){ .address = address,
					     .region = region,
					     .thumb = has_thumb(region, arch) && address & 1 };
	}
	return STACK_FOREIGN_CHAIN;
}

enum stack_end unwind_follow_chain(const struct user_context *context, struct call_chain chain,
				   struct address_space *space, struct walk_frame *frames,
				   size_t capacity, size_t *count)
{
	const struct arch *arch = context->arch;
	const struct code_region *region = space->find(space, context->pc);
	const struct step *step =
		step_in(region, context->pc,
			has_thumb(region, arch) ? ROLE_INTERRUPTED_ANY_STATE : ROLE_INTERRUPTED);
	bool adds_caller = caller_is_in_link_register(context, step);

	frames[0] = (struct walk_frame){ .address = context->pc,
					 .region = region,
					 .interrupted = true,
					 .thumb = step && step->thumb };
	*count = 1;
	if (!region)
		return STACK_NO_MAPPING;
	if (chain.is_within_calls)
		return take_unchecked(arch, chain, space, frames, capacity, count);
	for (size_t i = !adds_caller; !step || step->rule.kind != RULE_OUTERMOST; i++) {
		bool skips = i && !has_thumb(frames[*count - 1].region, arch) &&
			     hides_caller(arch, step);
		struct walk_frame frame;

		if (i >= chain.depth ||
		    !frame_of_caller(arch, space,
				     i ? chain.addresses[i] : context->registers[arch->lr], &frame,
				     &step))
			return STACK_FOREIGN_CHAIN;
		if (*count + skips >= capacity)
			return STACK_TOO_DEEP;
		if (skips)
			frames[(*count)++] = (struct walk_frame){ 0 };
		frames[(*count)++] = frame;
	}
	return STACK_THREAD_ENTRY;
}
