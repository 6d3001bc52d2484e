// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/rows.h"

/* Without padding, as it is interned. */
struct row_key {
	uint32_t parent, application, image, function, pid, tid;
	uint64_t address;
};

/* Returns NULL when memory runs out. */
static struct row *find_row(struct rows *rows, struct row *parent, struct row_key key)
{
	key.parent = parent ? parent->id : 0;

	uint32_t id = intern(&rows->ids, &key, sizeof(key));

	if (id <= rows->all.count)
		return id ? rows->all.items[id - 1] : NULL;

	size_t count = rows->columns->list.count;
	struct row *row = arena_alloc(&rows->arena, sizeof(*row));
	struct cost *costs = arena_alloc(&rows->arena, 2 * count * sizeof(*costs));

	if (!row || !costs)
		return NULL;
	*row = (struct row){
		.profile = rows->columns->profile,
		.id = id,
		.pid = key.pid,
		.tid = key.tid,
		.application = key.application,
		.image = key.image,
		.function = key.function,
		.is_hidden = rows->columns->profile->functions.items[key.function].is_hidden,
		.address = key.address,
		.self = costs,
		.inclusive = costs + count,
	};
	if (!vec_push(&rows->all, row))
		return NULL;

	row_list *siblings = parent ? &parent->children : &rows->top;

	return vec_push(siblings, row) ? row : NULL;
}

struct error *rows_by_image(struct rows *rows)
{
	const struct profile *profile = rows->columns->profile;

	vec_for_each(cell, &profile->cells) {
		uint32_t column = columns_find(rows->columns, cell);
		uint32_t image = profile_frame_of(profile, cell->stack)->image;
		uint32_t owner = profile_application(profile, cell->program, image);
		struct row_key key = { .application = owner, .image = owner };
		struct row *application = find_row(rows, NULL, key);

		TRY_ALLOC(application);
		cost_add(&application->self[column], cell->cost);
		if (owner != profile->idle_image)
			key.image = image;

		struct row *dependent = find_row(rows, application, key);

		TRY_ALLOC(dependent);
		cost_add(&dependent->self[column], cell->cost);
	}
	return NULL;
}

static struct row_key function_key(const struct profile *profile, uint32_t program, uint32_t id)
{
	const struct profile_function *function = &profile->functions.items[id];

	return (struct row_key){
		.application = profile_application(profile, program, function->image),
		.image = function->image,
		.function = id,
		.address = function->start,
	};
}

struct recent_row {
	uint32_t owner; /* a program, or under ROWS_THREADS a thread */
	struct row *row;
};

struct function_walk {
	struct rows *rows;
	unsigned int extras;
	struct recent_row *recent; /* by function: spares most frames of most stacks a look-up */
	struct u64_map arcs;
};

static struct row *find_function_row(struct function_walk *walk, const struct profile_cell *cell,
				     uint32_t function)
{
	struct rows *rows = walk->rows;
	const struct profile *profile = rows->columns->profile;
	struct row_key key = function_key(profile, cell->program,
					  rows->aliases ? rows->aliases[function] : function);

	if (walk->extras & ROWS_ANY_APPLICATION)
		key.application = 0;
	if (walk->extras & ROWS_THREADS) {
		key.application = cell->program ?: key.image;
		key.pid = profile->threads.items[cell->thread].pid;
		key.tid = profile->separation & SEPARATE_THREAD ?
				  profile->threads.items[cell->thread].tid :
				  key.pid;
	}
	return find_row(rows, NULL, key);
}

static struct row *function_row(struct function_walk *walk, const struct profile_cell *cell,
				uint32_t stack)
{
	uint32_t function = profile_frame_of(walk->rows->columns->profile, stack)->function;
	uint32_t owner = walk->extras & ROWS_THREADS	     ? cell->thread :
			 walk->extras & ROWS_ANY_APPLICATION ? 0 :
							       cell->program;
	struct recent_row *recent = &walk->recent[function];

	if (!recent->row || recent->owner != owner)
		*recent = (struct recent_row){ owner, find_function_row(walk, cell, function) };
	return recent->row;
}

static struct arc *find_arc(struct function_walk *walk, struct row *caller, struct row *callee)
{
	uint64_t key = pair_key(caller->id, callee->id);
	struct arc *arc = u64_map_get_pointer(&walk->arcs, key);

	if (arc)
		return arc;
	arc = arena_alloc(&walk->rows->arena,
			  sizeof(*arc) + walk->rows->columns->list.count * sizeof(*arc->cost));
	if (!arc || !u64_map_set(&walk->arcs, key, (uintptr_t)arc) ||
	    !vec_push(&caller->callees, arc) || !vec_push(&callee->callers, arc))
		return NULL;
	arc->caller = caller;
	arc->callee = callee;
	return arc;
}

static struct error *add_callers(struct function_walk *walk, const struct profile_cell *cell,
				 uint32_t column)
{
	const struct profile *profile = walk->rows->columns->profile;
	size_t number = cell - profile->cells.items + 1;
	struct row *callee = NULL;

	for (uint32_t stack = cell->stack; stack; stack = profile->stacks.items[stack].parent) {
		struct row *row = function_row(walk, cell, stack);

		TRY_ALLOC(row);
		if (row->last_cell != number)
			cost_add(&row->inclusive[column], cell->cost);
		row->last_cell = number;
		if (callee && walk->extras & ROWS_ARCS) {
			struct arc *arc = find_arc(walk, row, callee);

			TRY_ALLOC(arc);
			cost_add(&arc->cost[column], cell->cost);
		}
		callee = row;
	}
	return NULL;
}

static struct error *add_to_functions(struct function_walk *walk, const struct profile_cell *cell)
{
	const struct profile *profile = walk->rows->columns->profile;
	uint32_t column = columns_find(walk->rows->columns, cell);
	struct row *row = function_row(walk, cell, cell->stack);

	TRY_ALLOC(row);
	cost_add(&row->self[column], cell->cost);
	if (walk->extras & ROWS_ADDRESSES) {
		struct row_key key = function_key(profile, cell->program, row->function);

		key.address = profile_frame_of(profile, cell->stack)->address;

		struct row *detail = find_row(walk->rows, row, key);

		TRY_ALLOC(detail);
		detail->is_address = true;
		cost_add(&detail->self[column], cell->cost);
	}
	return walk->extras & (ROWS_INCLUSIVE | ROWS_ARCS) ? add_callers(walk, cell, column) : NULL;
}

void rows_drop_hidden(struct rows *rows, struct columns *remaining)
{
	vec_for_each(row, &rows->top) {
		for (size_t i = 0; (*row)->is_hidden && remaining && i < remaining->list.count; i++)
			cost_subtract(&remaining->list.items[i].total, (*row)->self[i]);
	}
	vec_keep(row, &rows->top, !(*row)->is_hidden);
}

struct error *rows_by_function(struct rows *rows, unsigned int extras)
{
	const struct profile *profile = rows->columns->profile;
	CLEANUP(free_auto)
	struct recent_row *recent = calloc(profile->functions.count, sizeof(*recent));
	struct function_walk walk = { .rows = rows, .extras = extras, .recent = recent };
	struct error *err = NULL;

	TRY_ALLOC(recent);
	for (size_t i = 0; !err && i < profile->cells.count; i++)
		err = add_to_functions(&walk, &profile->cells.items[i]);
	u64_map_free(&walk.arcs);
	rows->prints_hidden = extras & ROWS_ARCS;
	return err;
}

static struct error *join_group(struct rows *rows, struct row **group, struct row_key key,
				const struct row *member)
{
	TRY_ALLOC(*group = find_row(rows, *group, key));
	for (size_t i = 0; i < rows->columns->list.count; i++)
		cost_add(&(*group)->self[i], member->self[i]);
	return NULL;
}

struct error *rows_group_functions(struct rows *rows, bool by_thread)
{
	CLEANUP(vec_free) row_list functions = rows->top;

	rows->top = (row_list){};
	vec_for_each(member, &functions) {
		struct row *row = *member, *group = NULL;
		struct row_key key = { .application = row->application, .pid = row->pid };

		TRY(join_group(rows, &group, key, row));
		key.tid = row->tid;
		if (by_thread)
			TRY(join_group(rows, &group, key, row));
		key.image = row->image;
		TRY(join_group(rows, &group, key, row));
		TRY_ALLOC(vec_push(&group->children, row));
	}
	return NULL;
}

/* Where in `path` the step from its last function to `next` was taken before, or 0. */
static size_t find_same_step(const uint32_t *path, size_t length, uint32_t next)
{
	for (size_t i = 1; i < length; i++)
		if (path[i] == next && path[i - 1] == path[length - 1])
			return i;
	return 0;
}

/*
 * Turns frames into their functions, and drops the rounds of a recursion that repeat an earlier
 * one. Both ends stay, and functions that end up adjacent were so in the stack.
 */
static void fold_recursion(const struct profile *profile, id_list *frames)
{
	uint32_t *path = frames->items;
	size_t length = 0;

	for (size_t i = 0; i < frames->count; i++) {
		uint32_t function = profile->frames.items[path[i]].function;

		if (length && path[length - 1] == function)
			continue;
		length = find_same_step(path, length, function) ?: length;
		path[length++] = function;
	}
	frames->count = length;
}

/* `functions` is innermost first, and ends in 0 if the stack is truncated. */
static struct error *add_call_path(struct rows *rows, const struct profile_cell *cell,
				   const id_list *functions, bool is_inverted)
{
	const struct profile *profile = rows->columns->profile;
	uint32_t column = columns_find(rows->columns, cell);
	struct row *row = NULL;

	for (size_t i = 0; i < functions->count; i++) {
		size_t depth = is_inverted ? i : functions->count - 1 - i;

		row = find_row(rows, row,
			       function_key(profile, cell->program, functions->items[depth]));
		TRY_ALLOC(row);
		cost_add(&row->inclusive[column], cell->cost);
		if (!depth)
			cost_add(&row->self[column], cell->cost);
	}
	return NULL;
}

struct error *rows_by_call_path(struct rows *rows, bool is_inverted)
{
	const struct profile *profile = rows->columns->profile;
	CLEANUP(vec_free) id_list frames = {};

	rows->prints_hidden = true;
	vec_for_each(cell, &profile->cells) {
		TRY(profile_list_frames(profile, cell->stack, &frames));
		if (cell->is_truncated)
			TRY_ALLOC(vec_push(&frames, 0));
		fold_recursion(profile, &frames);
		TRY(add_call_path(rows, cell, &frames, is_inverted));
	}
	return NULL;
}

void rows_free(struct rows *rows)
{
	vec_for_each(row, &rows->all) {
		vec_free(&(*row)->children);
		vec_free(&(*row)->callers);
		vec_free(&(*row)->callees);
	}
	vec_free(&rows->all);
	vec_free(&rows->top);
	intern_table_free(&rows->ids);
	arena_free(&rows->arena);
}

static void find_line(struct row *row)
{
	const struct profile_function *function = row_function(row);

	if (function->is_inlined && !row->is_address)
		row->line = function->declaration;
	else if (row->function && (row->is_address || function->kind != FUNCTION_UNKNOWN))
		row->line = profile_line_at(row->profile, row->image, row->address);
}

void rows_find_lines(struct rows *rows)
{
	vec_for_each(row, &rows->all)
		if (rows_may_print(rows, *row))
			find_line(*row);
}

void rows_find_kernel_addresses(struct rows *rows)
{
	vec_for_each(item, &rows->all) {
		struct row *row = *item;
		const struct session_image *image =
			&row->profile->images.items[row->image].recorded;

		if (row->function && rows_may_print(rows, row) && image->kind == IMAGE_KERNEL)
			symbolizer_file_address(row->profile->symbolizer, image, row->address,
						&row->address);
	}
}

bool rows_reach(const struct rows *rows, const struct cost *costs, const struct request *request)
{
	for (size_t i = 0; i < rows->columns->list.count; i++)
		if (request_reaches(request, costs[i].weight,
				    rows->columns->list.items[i].total.weight))
			return true;
	return false;
}

void rows_apply_threshold(const struct rows *rows, row_list *list, bool by_inclusive,
			  const struct request *request)
{
	vec_keep(row, list,
		 rows_reach(rows, by_inclusive ? (*row)->inclusive : (*row)->self, request));
}

bool rows_have_dependent_images(const struct rows *rows)
{
	vec_for_each(row, &rows->all)
		if ((*row)->function && rows_may_print(rows, *row) &&
		    (*row)->image != (*row)->application &&
		    (*row)->application != (*row)->profile->idle_image)
			return true;
	return false;
}

bool rows_have_several_applications(const struct rows *rows)
{
	uint32_t first = 0;

	vec_for_each(row, &rows->all) {
		if (!(*row)->function || !rows_may_print(rows, *row))
			continue;
		first = first ?: (*row)->application;
		if ((*row)->application != first)
			return true;
	}
	return false;
}
