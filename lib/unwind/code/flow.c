// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/flow.h"

#include "lib/unwind/code/jump_table.h"
#include "lib/unwind/code/lookahead.h"
#include "lib/unwind/code/path.h"
#include "lib/unwind/code/patterns.h"

#define EDGES_MAX 4096	  /* in each list */
#define SHORT_BRANCH 1024 /* a conditional branch that goes no further stays in its function */
#define THUMB1_JUMP_REACH 2048
#define GUESS_DISTANCE 128 /* how far into a literal pool a wrong guess may have run */

enum progress {
	PROGRESS_ON,
	PROGRESS_DONE, /* with this path */
	PROGRESS_REFUTED,
};

static bool add_edge(edge_list *list, uint64_t address, const struct state *state,
		     bool is_conditional)
{
	if (list->count == EDGES_MAX || !vec_reserve(list, list->count + 1))
		return false;

	struct edge *edge = &list->items[list->count++];

	edge->address = address;
	edge->state = *state;
	edge->is_conditional = is_conditional;
	return true;
}

/* Hand-written code may do what no compiler would, so oddities refute only what is in doubt. */
static bool tolerates_oddity(const struct flow *flow)
{
	return flow->kind == TRIAL_CERTAIN;
}

static bool blame_guess(struct flow *flow, uint64_t address)
{
	for (uint64_t back = 0; back <= GUESS_DISTANCE; back += 2) {
		if (halfword_map_get(&flow->halfwords, address - back).is_guess) {
			flow->bad_guess = address - back;
			break;
		}
	}
	return false;
}

static bool mark_data(struct flow *flow, uint64_t start, uint64_t end)
{
	struct halfword_map *halfwords = &flow->halfwords;

	for (uint64_t at = start & ~UINT64_C(1); at < end && halfword_map_holds(halfwords, at);
	     at += 2) {
		uint8_t kind = halfword_map_get(halfwords, at).kind;

		if (kind == CELL_FREE &&
		    !halfword_map_set(halfwords, at, (struct cell){ .kind = CELL_DATA }))
			return false;
		if (kind == CELL_INSTRUCTION || kind == CELL_REST)
			return tolerates_oddity(flow) || blame_guess(flow, at);
	}
	return true;
}

static void note_body(struct findings *findings, const struct state *state)
{
	struct frame frame, known;

	frame_of_state(state, &frame);
	if (frame.is_outermost || !state_has_return_address(state))
		return;
	if (findings->has_body) {
		frame_of_state(&findings->body, &known);
		if (frames_agree(&frame, &known)) {
			state_weaken(&findings->body, &frame);
			return;
		}
		if (frame.sp >= known.sp)
			return;
	}
	findings->has_body = true;
	findings->body = *state;
	state_return_from_call(&findings->body);
	state_keep_frame(&findings->body);
}

/* A jump that is not followed: a tail call, or one to a part that lies elsewhere. */
static bool judge_departure(struct flow *flow, uint64_t target, enum instruction_set set,
			    const struct state *state)
{
	if (tolerates_oddity(flow) ||
	    (state_is_frameless(state) && (flow->has_returned || flow->findings.returns)))
		return true;

	enum verdict verdict = lookahead_judge(flow->code, target, set, state, &flow->budget);

	flow->has_returned |= verdict == VERDICT_CONFIRMED;
	/* Else it is likelier to be the next function, which just passes a call on. */
	if (flow->kind == TRIAL_ORPHAN && !state_is_frameless(state) && !flow->uses_frame)
		return verdict == VERDICT_CONFIRMED;
	return verdict != VERDICT_REFUTED;
}

/*
 * A branch for a case that cannot happen may go to the very end of its function, and so to the
 * start of the next. Only a wary trial pays for looking.
 */
static bool leads_nowhere(struct flow *flow, uint64_t target, const struct state *state)
{
	return target == flow->halfwords.limit ||
	       (flow->is_wary && target > flow->halfwords.extent &&
		(halfword_map_get(&flow->halfwords, target).kind == CELL_DATA ||
		 lookahead_judge(flow->code, target, flow->set, state, &flow->budget) ==
			 VERDICT_REFUTED));
}

static bool follow_jump(struct flow *flow, const struct instruction *insn, uint64_t target,
			const struct state *state)
{
	const struct halfword_map *halfwords = &flow->halfwords;

	if (insn->condition != CONDITION_ALWAYS && leads_nowhere(flow, target, state))
		return true;
	if (!halfword_map_holds(halfwords, target))
		return judge_departure(flow, target, flow->set, state);
	if (!state_is_frameless(state) || target < MAX(halfwords->extent, flow->known_end) ||
	    (insn->is_short && target - insn->address <= SHORT_BRANCH))
		return add_edge(&flow->branches, target, state, false);
	return judge_departure(flow, target, flow->set, state) &&
	       add_edge(&flow->exits, target, state, insn->condition != CONDITION_ALWAYS);
}

static bool follow_case(struct flow *flow, uint64_t branch, const struct state *state)
{
	struct instruction insn;

	code_decode(flow->code, branch, flow->set, &insn);
	return !state_is_frameless(state) || !halfword_map_holds(&flow->halfwords, insn.target) ||
	       insn.target - branch > SHORT_BRANCH ||
	       add_edge(&flow->branches, insn.target, state, false);
}

static bool follow_table(struct flow *flow, struct jump_table *table, const struct state *state)
{
	const struct halfword_map *halfwords = &flow->halfwords;
	uint64_t target, last = 0;

	while (jump_table_next(flow->code, table, flow->set, halfwords->start, halfwords->limit + 1,
			       &target)) {
		if (target != last && !leads_nowhere(flow, target, state) &&
		    !add_edge(&flow->branches, target, state, false))
			return false;
		/* A case is no tail call, even where there is no frame. */
		if (table->holds_branches && !follow_case(flow, target, state))
			return false;
		last = target;
		flow->budget--;
		if (!table->holds_branches &&
		    halfword_map_get(halfwords, table->next).kind == CELL_INSTRUCTION)
			break;
	}
	return table->holds_branches || mark_data(flow, table->start, table->next);
}

/* A computed goto, or a switch whose table was not found: its targets are left as orphans. */
static bool follow_computed_jump(struct flow *flow, const struct state *state)
{
	uint8_t kind = state->registers[REGISTER_PC].kind;
	bool is_switch = (kind == VALUE_ENTRY || kind == VALUE_INDEX) && flow->kind != TRIAL_ORPHAN;

	/* Else it is likelier to be the next function, which just passes a call on. */
	if (!is_switch && !flow->findings.has_computed_jump && flow->kind >= TRIAL_RETURN &&
	    (!flow->uses_frame || flow->moves_sp))
		return false;
	if (kind != VALUE_GLOBAL) { /* as in the first entry of a PLT */
		flow->findings.has_computed_jump = true;
		note_body(&flow->findings, state);
	}
	return true;
}

/* A jump into an unrolled loop, or by a table of Clang's whose end is not known. */
static bool has_case_behind(const struct flow *flow, const struct instruction *insn,
			    struct value target)
{
	if (flow->set == SET_A32)
		return insn->operation == OP_ADD_REGISTER && insn->base == REGISTER_PC &&
		       (target.kind == VALUE_INDEX || target.kind == VALUE_UNKNOWN);
	return flow->set == SET_A64 && target.kind == VALUE_ENTRY &&
	       address_near(insn, target.number) == insn->address + 4;
}

static bool follow_indirect_jump(struct flow *flow, const struct instruction *insn,
				 const struct state *state)
{
	struct value target = state->registers[REGISTER_PC];
	enum verdict verdict = state->is_outermost ? VERDICT_OPEN : judge_indirect_jump(state);
	struct jump_table table;

	if (verdict == VERDICT_CONFIRMED) {
		flow->findings.returns = flow->has_returned = true;
		return true;
	}
	/* A thunk for calls through a register, which may be any. */
	if (insn->address == flow->halfwords.start && state_is_frameless(state) &&
	    insn->operation == OP_ADD)
		return true;
	if (verdict == VERDICT_REFUTED)
		return tolerates_oddity(flow) && target.kind != VALUE_ORIGINAL;
	if (jump_table_of_jump(insn, target, &table)) {
		if (!follow_table(flow, &table, state))
			return false;
		if (table.next != table.start)
			return true;
	}
	if (has_case_behind(flow, insn, target) &&
	    !add_edge(&flow->branches, insn->address + 4, state, false))
		return false;
	if (state_is_frameless(state) || state->is_outermost || target.kind == VALUE_ORIGINAL)
		return true;
	return follow_computed_jump(flow, state);
}

/* Thumb-1 has no long jump, so large functions use bl as one. */
static bool is_long_jump(const struct flow *flow, const struct instruction *insn,
			 const struct state *state)
{
	const struct halfword_map *halfwords = &flow->halfwords;

	return flow->set == SET_THUMB && !insn->changes_set && insn->target > halfwords->start &&
	       insn->target < MAX(halfwords->extent, flow->known_end) &&
	       state->slots[KEPT_LR] != NO_OFFSET;
}

static void note_callee(struct flow *flow, const struct instruction *insn)
{
	uint64_t *next = &flow->findings.next_callee;

	if (insn->target > insn->address && (flow->set != SET_THUMB || insn->changes_set ||
					     insn->target - insn->address < THUMB1_JUMP_REACH))
		*next = MIN(*next ?: UINT64_MAX, insn->target);
}

static enum progress follow_call(struct flow *flow, const struct instruction *insn,
				 struct state *state)
{
	struct jump_table table;
	bool is_fine;

	if (flow->set == SET_THUMB && jump_table_of_call(flow->code, insn, state, &table))
		return follow_table(flow, &table, state) ? PROGRESS_DONE : PROGRESS_REFUTED;
	state_return_from_call(state);
	if (!state_has_return_address(state) && !state->is_outermost && !tolerates_oddity(flow)) {
		flow->drops_lr = true;
		return insn->condition == CONDITION_ALWAYS ? PROGRESS_DONE : PROGRESS_REFUTED;
	}
	if (flow->findings.last_call_frame != flow->frame)
		note_body(&flow->findings, state);
	flow->findings.last_call_frame = flow->frame;
	if (insn->condition != CONDITION_ALWAYS)
		return PROGRESS_ON;
	note_callee(flow, insn);
	if (is_long_jump(flow, insn, state))
		is_fine = add_edge(&flow->branches, insn->target, state, false);
	else
		is_fine = add_edge(&flow->returns, insn->address + insn->length, state, false);
	return is_fine ? PROGRESS_DONE : PROGRESS_REFUTED;
}

static bool update_frame(struct flow *flow, struct state *state)
{
	struct frame frame;

	if (!state->frame_may_differ)
		return true;
	state->frame_may_differ = false;
	frame_of_state(state, &frame);
	if (!frame.is_outermost) {
		flow->findings.saves_lr |= frame.slots[KEPT_LR] != NO_OFFSET;
		flow->findings.moves_sp_freely |= frame.sp == NO_OFFSET || frame.sp_is_restored;
	}
	if (!flow->frame ||
	    !frames_equal(&frame, halfword_map_frame(&flow->halfwords, flow->frame))) {
		flow->frame = halfword_map_intern_frame(&flow->halfwords, &frame);
		flow->superseded = 0;
	}
	return flow->frame;
}

/* Meets an instruction that was traced already. The path goes on if it has less to say. */
static enum progress join(struct flow *flow, struct path *path, uint16_t id)
{
	if (path->address != flow->halfwords.start &&
	    path->address < flow->halfwords.committed_extent)
		flow->has_joined = true;
	if (!id || id == flow->frame)
		return PROGRESS_DONE;
	if (id == flow->superseded && flow->kind != TRIAL_ORPHAN)
		return PROGRESS_ON;

	uint16_t own = flow->frame;
	const struct frame *known = halfword_map_frame(&flow->halfwords, id);
	const struct frame *frame = halfword_map_frame(&flow->halfwords, flow->frame);

	if (!frames_agree(frame, known))
		return PROGRESS_REFUTED;
	/* An orphan's state is assumed, and must not spoil what is known. */
	if (flow->kind == TRIAL_ORPHAN)
		return frame->sp == known->sp || frame->sp == NO_OFFSET ? PROGRESS_DONE :
									  PROGRESS_REFUTED;
	state_weaken(&path->state, known);
	if (!update_frame(flow, &path->state))
		return PROGRESS_REFUTED;
	if (flow->frame == own)
		flow->superseded = id;
	return id == flow->frame ? PROGRESS_DONE : PROGRESS_ON;
}

static enum progress halfword_map_instruction(struct flow *flow, struct path *path,
					      const struct instruction *insn)
{
	struct cell cell = halfword_map_get(&flow->halfwords, path->address);

	if (!update_frame(flow, &path->state))
		return PROGRESS_REFUTED;
	if (cell.kind == CELL_INSTRUCTION) {
		enum progress progress = join(flow, path, cell.frame);

		if (progress != PROGRESS_ON)
			return progress;
	} else if (cell.kind != CELL_FREE ||
		   (insn->length == 4 &&
		    halfword_map_get(&flow->halfwords, path->address + 2).kind)) {
		return tolerates_oddity(flow) ? PROGRESS_DONE : PROGRESS_REFUTED;
	}
	if (!halfword_map_add_instruction(&flow->halfwords, insn,
					  path_is_ambiguous(path) ? 0 : flow->frame))
		return PROGRESS_REFUTED;
	return PROGRESS_ON;
}

static void note_registers(struct flow *flow, const struct instruction *insn)
{
	const struct arch *arch = flow->code->arch;
	uint32_t used = insn->clobbers | register_bit(insn->dest) | register_bit(insn->base);

	flow->findings.reads_x29 |= insn->base == A64_FP && insn->operation != OP_COMPARE;
	flow->uses_frame |= (used & arch->preserved_registers) != 0;
	flow->moves_sp |= insn->dest == arch->sp || (insn->base == arch->sp && insn->writeback);
}

/* As a routine with no size does, if it never returns and is padded up to the next function. */
static bool runs_into_other_set(const struct flow *flow, const struct instruction *insn)
{
	uint64_t next = insn->address + insn->length;
	enum instruction_set set;

	return insn->operation == OP_PADDING && tolerates_oddity(flow) && next >= flow->known_end &&
	       looks_like_prologue(flow->code, next, &set) && set != flow->set;
}

static enum progress follow_instruction(struct flow *flow, struct path *path,
					struct instruction *insn)
{
	struct effects effects;
	struct state *after = path_step(path, flow->code, insn, &effects);
	bool is_odd = insn->control == CONTROL_INVALID || effects.starts_frame ||
		      (!after->is_outermost && state_stack_offset(after, after->arch->sp) > 0);

	note_registers(flow, insn);
	if (effects.saves_register && flow->kind != TRIAL_ORPHAN)
		flow->findings.prologue_end = MAX(flow->findings.prologue_end, path->address);
	if (is_odd)
		return tolerates_oddity(flow) ? PROGRESS_DONE : PROGRESS_REFUTED;
	if (effects.literal_size &&
	    !mark_data(flow, effects.literal, effects.literal + effects.literal_size))
		return PROGRESS_REFUTED;
	if (insn->control == CONTROL_CALL)
		return follow_call(flow, insn, after);
	if ((insn->control == CONTROL_JUMP && !follow_jump(flow, insn, insn->target, after)) ||
	    (insn->control == CONTROL_INDIRECT && !follow_indirect_jump(flow, insn, after)))
		return PROGRESS_REFUTED;
	return ends_path(insn) || runs_into_other_set(flow, insn) ? PROGRESS_DONE : PROGRESS_ON;
}

static bool follow_path(struct flow *flow, struct path *path)
{
	enum progress progress = PROGRESS_ON;

	while (progress == PROGRESS_ON) {
		struct instruction insn;

		if (--flow->budget < 0)
			return false;
		/* Only hand-written code runs on into the next symbol. */
		if (!halfword_map_holds(&flow->halfwords, path->address))
			return tolerates_oddity(flow) || state_is_frameless(&path->state);
		path_fetch(path, flow->code, &insn);
		progress = halfword_map_instruction(flow, path, &insn);
		if (progress == PROGRESS_ON)
			progress = follow_instruction(flow, path, &insn);
	}
	return progress == PROGRESS_DONE;
}

static bool conclude_trial(struct flow *flow, uint64_t address, bool is_guess)
{
	struct cell cell = halfword_map_get(&flow->halfwords, address);

	if (flow->drops_lr && flow->kind != TRIAL_JUMP &&
	    (flow->kind != TRIAL_ENTRY || !(flow->has_returned || flow->findings.saves_lr)))
		return false;
	cell.is_guess = true;
	return !is_guess || halfword_map_set(&flow->halfwords, address, cell);
}

static bool run_trial(struct flow *flow, uint64_t address, const struct state *state,
		      enum trial_kind kind)
{
	bool is_guess = kind >= TRIAL_RETURN &&
			halfword_map_get(&flow->halfwords, address).kind == CELL_FREE;
	struct path path;

	flow->kind = kind;
	flow->has_joined = flow->has_returned = false;
	flow->uses_frame = flow->moves_sp = flow->drops_lr = false;
	flow->old_findings = flow->findings;
	flow->old_return_count = flow->returns.count;
	flow->old_exit_count = flow->exits.count;
	flow->branches.count = 0;
	path_start(&path, address, flow->set, state);
	while (follow_path(flow, &path)) {
		if (!flow->branches.count && conclude_trial(flow, address, is_guess))
			return true;
		if (!flow->branches.count)
			break;

		const struct edge *edge = &flow->branches.items[--flow->branches.count];

		path_start(&path, edge->address, flow->set, &edge->state);
	}
	flow_undo(flow);
	return false;
}

bool flow_try(struct flow *flow, uint64_t address, const struct state *state, enum trial_kind kind)
{
	flow->is_wary = false;
	if (run_trial(flow, address, state, kind))
		return true;
	flow->is_wary = true;
	if (kind == TRIAL_ORPHAN || !run_trial(flow, address, state, kind))
		return false;
	if (flow->has_returned || flow->has_joined ||
	    (kind == TRIAL_ENTRY && flow->findings.saves_lr))
		return true;
	flow_undo(flow);
	return false;
}

void flow_commit(struct flow *flow)
{
	flow->findings.is_confirmed |= flow->has_returned;
	halfword_map_commit(&flow->halfwords);
}

void flow_undo(struct flow *flow)
{
	halfword_map_undo(&flow->halfwords);
	flow->findings = flow->old_findings;
	flow->returns.count = flow->old_return_count;
	flow->exits.count = flow->old_exit_count;
}

void flow_free(struct flow *flow)
{
	halfword_map_free(&flow->halfwords);
	vec_free(&flow->returns);
	vec_free(&flow->exits);
	vec_free(&flow->branches);
}
