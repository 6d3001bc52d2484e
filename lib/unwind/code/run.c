// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/run.h"

#include "lib/unwind/code/control.h"
#include "lib/unwind/code/plain.h"

/* The halfwords that a run fills. */
struct run {
	struct cell *first, *next;
	const struct cell *stop; /* before it, there is room for an instruction of any length */
	const uint8_t *bytes;	 /* of the next instruction */
	uint32_t instruction;	 /* the word of a cell that starts one */
};

static ALWAYS_INLINE bool run_begin(struct run *run, struct flow *flow, uint32_t start,
				    enum instruction_set set)
{
	struct halfword_map *halfwords = &flow->halfwords;
	size_t index = (start - halfwords->start) / 2;
	struct reader r = code_at(flow->code, start);
	size_t room = MIN(halfwords->limit - start, reader_left(&r)) / 2;

	if (!room || !is_aligned_for(start, set) || !halfword_map_make_room(halfwords, index))
		return false;
	run->first = run->next = &halfwords->cells.items[index];
	run->stop = run->first + MIN(room, halfwords->cells.count - index - 1) - 1;
	run->bytes = r.next;
	run->instruction = (struct cell){ .frame = flow->frame, .kind = CELL_INSTRUCTION }.word;
	return true;
}

static ALWAYS_INLINE void run_record(struct run *run, struct flow *flow,
				     const struct instruction *insn, enum instruction_set set)
{
	if (set == SET_A64 || unlikely(!flow->uses_frame))
		note_registers(flow, insn);
	run->next++->word = run->instruction;
	if (set != SET_THUMB || insn->length == 4)
		*run->next++ = (struct cell){ .kind = CELL_REST };
}

static ALWAYS_INLINE enum run_end follow_run_in(struct flow *flow, struct path *path,
						struct instruction *insn, struct effects *effects,
						enum instruction_set set)
{
	enum run_end end = RUN_GOES_ON;
	struct state *state = &path->state;
	struct run run;

	if (!run_begin(&run, flow, path->address, set))
		return end;
	insn->address = path->address;
	insn->length = 0;
	while (run.next < run.stop && !(run.next[0].word | run.next[1].word)) {
		struct reader r = { .next = run.bytes, .end = run.bytes + 4 };

		decode_next(&r, insn->address + insn->length, set, insn);
		run.bytes += insn->length;
		flow->budget--;
		if (is_straight(insn) && likely(plain_execute(state, insn))) {
			run_record(&run, flow, insn, set);
		} else if (is_straight(insn) && insn->operation < OP_IF_THEN) {
			run_record(&run, flow, insn, set);
			state_execute_rest(state, insn, flow->code, effects);
			if (!state->frame || has_effects(effects)) {
				end = RUN_AT_EFFECTS;
				break;
			}
		} else if (is_plain_branch(state, insn) && !may_be_erratum_fix(insn, set)) {
			run_record(&run, flow, insn, set);
			flow->halfwords.extent =
				MAX(flow->halfwords.extent, insn->address + insn->length);
			if (!follow_jump(flow, insn, state) || flow->budget < 0) {
				end = RUN_REFUTED;
				break;
			}
			if (insn->condition == CONDITION_ALWAYS) {
				end = RUN_DONE;
				break;
			}
		} else if (insn->condition == CONDITION_ALWAYS && insn->control == CONTROL_CALL) {
			run_record(&run, flow, insn, set);
			end = RUN_AT_CALL;
			break;
		} else {
			end = RUN_AT_INSTRUCTION;
			break;
		}
	}
	path->address = halfword_map_note_run(&flow->halfwords, run.first, run.next);
	return end;
}

enum run_end follow_thumb_run(struct flow *flow, struct path *path, struct instruction *insn,
			      struct effects *effects)
{
	return follow_run_in(flow, path, insn, effects, SET_THUMB);
}

enum run_end follow_wide_run(struct flow *flow, struct path *path, struct instruction *insn,
			     struct effects *effects)
{
	if (flow->set == SET_A32)
		return follow_run_in(flow, path, insn, effects, SET_A32);
	return follow_run_in(flow, path, insn, effects, SET_A64);
}
