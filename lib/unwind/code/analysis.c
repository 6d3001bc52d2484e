// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/analysis.h"

#include "lib/unwind/code/discovery.h"
#include "lib/unwind/code/lookahead.h"
#include "lib/unwind/code/patterns.h"

struct code_analysis {
	struct code_map map;
	struct rule_table rule_table;
	uint32_t limit; /* or 0 */
	bool has_met_limit;
};

static const struct frame_rule no_rule = { .kind = RULE_UNKNOWN, .method = METHOD_CODE };

struct error *code_analysis_create(struct image *image, struct code_analysis **out)
{
	enum instruction_set set = image_arch(image)->instruction_set;

	*out = NULL;
	if (set != SET_A32 && set != SET_A64)
		return NULL;

	struct code_analysis *analysis = calloc(1, sizeof(*analysis));

	TRY_ALLOC(analysis);
	analysis->map.file = image_file(image);
	analysis->map.arch = image_arch(image);
	*out = analysis;
	return NULL;
}

void code_analysis_destroy(struct code_analysis *analysis)
{
	if (!analysis)
		return;
	code_map_free(&analysis->map);
	rule_table_free(&analysis->rule_table);
	free(analysis);
}

static const struct stretch *stretch_at(struct code_analysis *analysis, uint64_t address,
					struct code *code)
{
	if (analysis->has_met_limit || !code_map_find(&analysis->map, address, code))
		return NULL;

	const struct stretch *stretch =
		discover(&analysis->rule_table, &analysis->map, code, address, analysis->limit);

	analysis->has_met_limit = !stretch && analysis->limit;
	return stretch;
}

bool code_analysis_has_seen(const struct code_analysis *analysis, uint64_t address)
{
	return rule_table_find(&analysis->rule_table, address);
}

void code_analysis_set_limit(struct code_analysis *analysis, uint32_t instructions)
{
	analysis->limit = instructions;
}

bool code_analysis_end_limit(struct code_analysis *analysis)
{
	bool was_enough = !analysis->has_met_limit;

	analysis->limit = 0;
	analysis->has_met_limit = false;
	return was_enough;
}

/* During a call, lr is the callee's. */
static struct frame_rule during_call(struct frame_rule rule, const struct arch *arch)
{
	if (rule.kind == RULE_FRAME &&
	    (rule.cfa_register == arch->lr ||
	     (rule.return_address.kind == PLACE_REGISTER && rule.return_address.reg == arch->lr)))
		return no_rule;
	return rule;
}

struct frame_rule code_analysis_rule(struct code_analysis *analysis, uint64_t address, bool thumb,
				     bool is_return)
{
	enum instruction_set set = arch_instruction_set(analysis->map.arch, thumb);
	struct frame_rule rule = no_rule;
	struct code code;
	const struct stretch *stretch = stretch_at(analysis, address - is_return, &code);

	if (!stretch || !is_aligned_for(address, set))
		return no_rule;
	if (thumb && !is_return && is_thumb_stub(&code, address))
		return rule_at_entry(code.arch, METHOD_CODE);

	enum instruction_set content =
		rule_table_read(&analysis->rule_table, stretch, address - is_return, &rule);

	if (content == SET_UNKNOWN || stretch->set != set)
		return lookahead_rule(&code, address, set, is_return);
	return is_return ? during_call(rule, code.arch) : rule;
}

bool code_analysis_function_at(struct code_analysis *analysis, uint64_t address, bool thumb,
			       uint64_t *start, uint64_t *size)
{
	struct code code;
	const struct stretch *stretch = stretch_at(analysis, address, &code);

	if (!stretch || !stretch->is_one_piece ||
	    (stretch->row_count &&
	     stretch->set != arch_instruction_set(analysis->map.arch, thumb) &&
	     !is_thumb_stub(&code, address)))
		return false;
	*start = stretch->start;
	*size = stretch->size;
	return true;
}

enum instruction_set code_analysis_content_at(struct code_analysis *analysis, uint64_t address)
{
	struct frame_rule rule;
	struct code code;
	const struct stretch *stretch = stretch_at(analysis, address, &code);

	return stretch ? rule_table_read(&analysis->rule_table, stretch, address, &rule) :
			 SET_UNKNOWN;
}

bool code_analysis_is_thumb(struct code_analysis *analysis, uint64_t address)
{
	enum instruction_set content = code_analysis_content_at(analysis, address);
	struct code code;

	if (!code_map_find(&analysis->map, address, &code))
		return false;
	if (content == SET_THUMB || is_thumb_stub(&code, address))
		return true;
	return content != SET_A32 && looks_like_thumb(&code, address);
}
