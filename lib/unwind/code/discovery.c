// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/discovery.h"

#include "lib/unwind/code/function.h"

#define BUDGET 600000	  /* instructions, for one address */
#define GIVE_UP_SIZE 4096 /* when it is spent, this much around the address is left unknown */
#define ROWS_MAX 262144	  /* then the atlas starts afresh */

struct sweep {
	struct atlas *atlas;
	struct flow flow;
	const struct code *code;
	uint64_t wanted;
	uint64_t floor, limit; /* no symbol starts between them, and nothing is in the atlas */
};

/* Whether the instruction looks like the one with which a function starts its frame. */
static bool is_prologue(const struct code *code, uint64_t address, enum instruction_set set)
{
	uint32_t word = code_word(code, address);

	if (address % set_alignment(set))
		return false;
	if (set == SET_THUMB) /* push {..., lr} in its three forms */
		return (word & 0xff00) == 0xb500 || (word & 0xe000ffff) == 0x4000e92d ||
		       word == 0xed04f84d;
	if (set == SET_A32)
		return (word & 0xffffe000) == 0xe92d4000 || word == 0xe52de004;
	/* stp to [sp, #-N]!; str x30 likewise; sub sp, sp, #N */
	return (word & 0xffe003e0) == 0xa9a003e0 || (word & 0xfff00fff) == 0xf8100ffe ||
	       (word & 0xff8003ff) == 0xd10003ff;
}

static bool find_prologue(const struct code *code, uint64_t address, enum instruction_set *set)
{
	*set = code->arch == &arch_arm64 ? SET_A64 : SET_A32;
	if (is_prologue(code, address, *set))
		return true;
	*set = other_set(*set);
	return *set == SET_THUMB && is_prologue(code, address, *set);
}

/* Most A32 instructions start with the condition "always"; few pairs of Thumb ones do. */
static enum instruction_set likely_set(const struct code *code, uint64_t address,
				       enum instruction_set before)
{
	unsigned int always = 0;

	if (before == SET_A64)
		return SET_A64;
	if (address % 4)
		return SET_THUMB;
	for (unsigned int i = 0; i < 6; i++)
		always += code_word(code, address + 4 * i) >> 28 == CONDITION_ALWAYS;
	if (before == SET_THUMB)
		return always >= 4 && code_word(code, address) >> 28 == CONDITION_ALWAYS ?
			       SET_A32 :
			       SET_THUMB;
	return always || code_word(code, address) >> 28 == CONDITION_ALWAYS ? SET_A32 : SET_THUMB;
}

static bool trace_guess(struct sweep *sweep, uint64_t address, enum instruction_set set,
			uint64_t *end)
{
	struct function_start start = { address, set, false, address, sweep->limit };

	return function_trace(&sweep->flow, &start, end);
}

static bool is_convincing(const struct flow *flow)
{
	return flow->findings.is_confirmed || flow->findings.saves_lr;
}

/* Behind code that made no sense: the next place where a function could start. */
static uint64_t skip_nonsense(struct sweep *sweep, uint64_t address, enum instruction_set *set)
{
	struct instruction insn;
	enum instruction_set found;

	do {
		code_decode(sweep->code, address, *set, &insn);
		for (unsigned int i = 0; i < insn.length; i += 2) {
			address += 2;
			if (find_prologue(sweep->code, address, &found)) {
				*set = found;
				return MIN(address, sweep->limit);
			}
		}
	} while (!ends_path(&insn) && address < sweep->limit && --sweep->flow.budget > 0);
	return MIN(address, sweep->limit);
}

static uint64_t skip_padding(struct sweep *sweep, uint64_t address, enum instruction_set set)
{
	for (struct instruction insn; address < sweep->limit; address += insn.length) {
		code_decode(sweep->code, address, address % 4 && set == SET_A32 ? SET_THUMB : set,
			    &insn);
		if (insn.operation != OP_PADDING || --sweep->flow.budget < 0)
			break;
	}
	return MIN(address, sweep->limit);
}

/* Traces what starts at `address`, if it is a function, and tells where the next thing starts. */
static bool trace_next(struct sweep *sweep, uint64_t address, enum instruction_set *set,
		       bool is_in_step, uint64_t *end)
{
	enum instruction_set likely = likely_set(sweep->code, address, *set);

	*end = skip_padding(sweep, address, *set);
	if (*end != address)
		return false;
	if (trace_guess(sweep, address, likely, end) &&
	    (is_in_step || is_convincing(&sweep->flow))) {
		*set = likely;
		return true;
	}
	if (likely != SET_A64 && trace_guess(sweep, address, other_set(likely), end) &&
	    sweep->flow.findings.returns) {
		*set = other_set(likely);
		return true;
	}
	*end = skip_nonsense(sweep, address, set);
	return false;
}

/*
 * Goes from function to function until it has passed the wanted address. Behind a function that
 * was entered at its prologue may lie parts of it that only its true entry leads to, so nothing is
 * kept until the next one with a frame. False if that comes too late.
 */
static bool sweep_from(struct sweep *sweep, uint64_t address, enum instruction_set set,
		       bool is_settled)
{
	bool is_in_step = true;

	for (uint64_t end; address <= sweep->wanted; address = end) {
		bool is_function = trace_next(sweep, address, &set, is_in_step, &end);

		if (sweep->flow.budget <= 0)
			return false;
		is_in_step =
			is_function || (is_in_step && end == skip_padding(sweep, address, set));
		is_settled |= is_function && sweep->flow.findings.saves_lr;
		if (is_settled &&
		    !(is_function ? atlas_add_function(sweep->atlas, &sweep->flow, end) :
				    atlas_add_unknown(sweep->atlas, address, end)))
			return false;
		if (is_settled)
			sweep->floor = end;
	}
	return is_settled;
}

/* Tries the prologues before the wanted address, but for the nearest, which is likely its own. */
static bool sweep_from_prologue(struct sweep *sweep)
{
	bool is_nearest = true;

	for (uint64_t address = sweep->wanted & ~UINT64_C(1), end;
	     address > sweep->floor && sweep->flow.budget > 0; address -= 2) {
		enum instruction_set set;

		sweep->flow.budget -= address % 16 == 0;
		if (!find_prologue(sweep->code, address, &set))
			continue;
		if (!is_nearest && trace_guess(sweep, address, set, &end) &&
		    sweep->flow.findings.returns && sweep->flow.findings.saves_lr &&
		    sweep_from(sweep, end, set, false))
			return true;
		is_nearest = false;
	}
	return false;
}

static bool trace_landmark(struct sweep *sweep, const struct landmark *landmark)
{
	struct function_start start = { landmark->start, landmark->set, true,
					landmark->start + landmark->size, sweep->limit };
	bool is_added;

	if (landmark->is_entry && function_trace(&sweep->flow, &start, &sweep->floor)) {
		is_added = atlas_add_function(sweep->atlas, &sweep->flow, sweep->floor);
	} else {
		sweep->floor = MIN(MAX(start.known_end, start.address + 2), sweep->limit);
		is_added = atlas_add_unknown(sweep->atlas, start.address, sweep->floor);
	}
	return is_added;
}

static void give_up(struct sweep *sweep)
{
	uint64_t start = sweep->wanted - sweep->wanted % GIVE_UP_SIZE;

	if (sweep->floor <= sweep->wanted)
		atlas_add_unknown(sweep->atlas, MAX(start, sweep->floor),
				  MIN(start + GIVE_UP_SIZE, sweep->limit));
}

static void analyse(struct sweep *sweep, struct code_map *map)
{
	const struct code *code = sweep->code;
	const struct landmark *landmark =
		code_map_landmark(map, code, sweep->wanted, &sweep->limit);
	const struct stretch *before = atlas_before(sweep->atlas, sweep->wanted, &sweep->limit);
	enum instruction_set set = code->arch == &arch_arm64 ? SET_A64 : SET_A32;

	sweep->floor = landmark ? landmark->start : code->start;
	if (landmark)
		set = landmark->set;
	if (before && stretch_end(before) > sweep->floor) {
		sweep->floor = stretch_end(before);
		set = before->row_count ? before->set : set;
		landmark = NULL;
	}
	if (landmark && landmark->size && sweep->wanted - landmark->start >= landmark->size) {
		sweep->floor += roundup(landmark->size, 2);
		landmark = NULL;
	}
	if (!(landmark && landmark->size) && sweep_from_prologue(sweep))
		return;
	if ((landmark && sweep->floor == landmark->start && !trace_landmark(sweep, landmark)) ||
	    !sweep_from(sweep, sweep->floor, set, true))
		give_up(sweep);
}

static const struct stretch *find(const struct atlas *atlas, uint64_t address)
{
	uint64_t next = UINT64_MAX;
	const struct stretch *stretch = atlas_before(atlas, address, &next);

	return stretch && address < stretch_end(stretch) ? stretch : NULL;
}

const struct stretch *discover(struct atlas *atlas, struct code_map *map, const struct code *code,
			       uint64_t address)
{
	const struct stretch *known = find(atlas, address);

	if (known)
		return known;
	if (atlas->rows.count + atlas->stretches.count > ROWS_MAX)
		atlas_free(atlas);

	struct sweep sweep = { .atlas = atlas,
			       .flow = { .code = code, .budget = BUDGET },
			       .code = code,
			       .wanted = address };

	analyse(&sweep, map);
	flow_free(&sweep.flow);
	return find(atlas, address);
}
