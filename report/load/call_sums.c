// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/call_sums.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "report/load/demangle.h"

#define OVERFLOW_NAME "[overflow]"
#define SWITCH_NAME "[stack switch]"
#define JUMP_NAME "[unseen jump]"

/* One file on its way in. */
struct source {
	const struct probe_data *data;
	const char *program;
	struct u64_map functions; /* record id to index + 1 */
};

static const char *program_of(const struct probe_data *data)
{
	vec_for_each(entry, &data->entries) {
		const struct probe_image *image = (const void *)entry->record;

		if (entry->record->kind == PROBE_IMAGE && image->is_program)
			return image->path;
	}
	return data->header.name;
}

/* What a signal handler did belongs to the thread that it interrupted. */
static uint32_t owner_of(const struct probe_data *data, uint32_t id)
{
	const struct probe_thread *thread = probe_data_find(data, id, PROBE_THREAD);

	return thread->owner ?: id;
}

static bool selects_thread(const struct spec *spec, const struct source *source, uint32_t id)
{
	const struct probe_data *data = source->data;
	const struct probe_thread *record = probe_data_find(data, owner_of(data, id), PROBE_THREAD);
	struct session_thread thread = { .tid = record->tid, .name = record->name };
	struct session_process process = { .pid = data->header.pid, .name = data->header.name };

	return spec_selects(spec, OF_TASK, origin_of_task(&thread, &process, source->program));
}

static bool selects_image(const struct spec *spec, const char *program, const char *path)
{
	unsigned int of_program = spec_match_image(spec, program);

	return spec_selects_images(of_program, of_program, spec_match_image(spec, path));
}

/* An event: that names no clock is about the samples. */
static bool selects_clock(const struct spec *spec, enum probe_clock clock)
{
	bool names_one = false;

	for (int other = 0; other < PROBE_CLOCK_COUNT; other++)
		names_one |= string_list_has(&spec->values[SPEC_EVENT], calls_clock_name(other));
	return !names_one || string_list_has(&spec->values[SPEC_EVENT], calls_clock_name(clock));
}

bool sums_select(const struct spec *spec, const struct probe_data *data)
{
	struct source source = { data, .program = program_of(data) };
	bool has_thread = !data->entries.count;
	bool has_image = selects_image(spec, source.program, source.program);

	vec_for_each(entry, &data->entries) {
		const struct probe_image *image = (const void *)entry->record;

		if (entry->record->kind == PROBE_THREAD)
			has_thread |= selects_thread(spec, &source, entry->id);
		else if (entry->record->kind == PROBE_IMAGE)
			has_image |= selects_image(spec, source.program, image->path);
	}
	return has_thread && has_image && selects_clock(spec, data->header.clock);
}

static struct error *find_group(struct sums *sums, const struct probe_data *data, uint32_t id,
				uint32_t *index)
{
	struct calls *calls = sums->calls;
	uint32_t owner = owner_of(data, id);
	const struct probe_thread *thread = probe_data_find(data, owner, PROBE_THREAD);
	bool is_thread = calls->separation & SEPARATE_THREAD;
	uint32_t key[] = { calls->separation ? calls->processes.count : 0, is_thread ? owner : 0 };
	uint32_t found = intern(&sums->groups, key, sizeof(key));

	TRY_ALLOC(found);
	*index = found - 1;
	if (found <= calls->groups.count) {
		doubts_add_file(&calls->groups.items[*index], data);
		return NULL;
	}

	struct call_group group = { .name = "" };

	if (is_thread)
		group = (struct call_group){ data->header.pid, thread->tid,
					     arena_strdup(&calls->strings, thread->name),
					     .thread_count = thread->sharers };
	else if (calls->separation)
		group = (struct call_group){ data->header.pid,
					     .name = vec_last(&calls->processes)->name };
	doubts_add_file(&group, data);
	TRY_ALLOC(group.name && vec_push(&calls->groups, group));
	return NULL;
}

static struct error *find_image(struct sums *sums, const struct probe_image *record, uint32_t *id)
{
	const char *identity = (const char *)&record->elf_machine;

	*id = intern(&sums->images, identity, record->path + strlen(record->path) - identity);
	TRY_ALLOC(*id);
	if (*id <= sums->calls->images.count)
		return NULL;

	struct session_image *image = arena_alloc(&sums->calls->strings, sizeof(*image));

	TRY_ALLOC(image);
	*image = (struct session_image){
		.path = arena_strdup(&sums->calls->strings, record->path),
		.kind = IMAGE_FILE,
		.flags = record->is_code_hash ? IMAGE_ID_IS_CODE_HASH : 0,
		.elf_machine = record->elf_machine,
		.id_size = record->id_size,
	};
	memcpy(image->id, record->id, record->id_size);
	TRY_ALLOC(image->path && vec_push(&sums->calls->images, image));
	return NULL;
}

/* On the wall clock, calls that were open went on after their thread's last event. */
static int64_t ticks_since_last_event(const struct probe_data *data,
				      const struct probe_thread *thread)
{
	if (data->header.clock != PROBE_CLOCK_WALL || thread->owner ||
	    thread->flags & (PROBE_THREAD_ENDED | PROBE_THREAD_WAS_STOPPED))
		return 0;
	return MAX((int64_t)(data->header.latest.ticks - thread->last_ticks), 0);
}

/* *out is the index of the record's row + 1. */
static struct error *find_function(struct sums *sums, const struct source *source,
				   const struct probe_function *record, uint32_t *out)
{
	const struct probe_data *data = source->data;
	const struct probe_image *image = probe_data_find(data, record->image, PROBE_IMAGE);
	struct calls *calls = sums->calls;
	struct {
		uint32_t group, image;
		uint64_t address;
	} key = { .address = record->address };

	TRY(find_group(sums, data, record->thread, &key.group));
	if (image)
		TRY(find_image(sums, image, &key.image));

	uint32_t id = intern(&sums->functions, &key, sizeof(key));

	TRY_ALLOC(id);
	if (id > calls->functions.count) {
		struct call_function function = {
			.group = key.group,
			.image = image ? sums->calls->images.items[key.image - 1] : NULL,
			.address = key.address,
			.is_in_program = image && image->is_program,
		};

		function.image_name = image ? function.image->path : "";
		function.is_excluded =
			!selects_image(sums->spec, source->program, function.image_name);
		TRY_ALLOC(vec_push(&calls->functions, function));
	}
	*out = id;
	return NULL;
}

static bool has_overstayed(const struct probe_function *record)
{
	return record && record->flags & PROBE_FUNCTION_OVERSTAYED;
}

/* The row for what may belong to `record` or to the function that it was inlined in. */
static struct error *find_jump_row(struct sums *sums, const struct source *source,
				   const struct probe_function *record, uint32_t *id)
{
	struct probe_function row = { .thread = record->thread, .address = PROBE_JUMP_ADDRESS };

	sums->calls->has_unseen_jumps = true;
	return find_function(sums, source, &row, id);
}

static struct error *add_function(struct sums *sums, struct source *source,
				  const struct probe_entry *entry)
{
	const struct probe_data *data = source->data;
	const struct probe_function *record = (const void *)entry->record;
	const struct probe_thread *thread = probe_data_find(data, record->thread, PROBE_THREAD);
	struct calls *calls = sums->calls;
	uint32_t id = 0;

	if (!selects_thread(sums->spec, source, record->thread))
		return NULL;
	TRY(find_function(sums, source, record, &id));
	TRY_ALLOC(u64_map_set(&source->functions, entry->id, id));

	double ticks = record->self;

	if (thread->current == entry->id)
		ticks += ticks_since_last_event(data, thread);
	if (has_overstayed(record))
		calls->functions.items[id - 1].doubts |= DOUBT_TIME;
	if (has_overstayed(record) || (!record->image && record->address == PROBE_JUMP_ADDRESS)) {
		TRY(find_jump_row(sums, source, record, &id));
		calls->functions.items[id - 1].total += ticks_to_time(data, ticks);
	}
	calls->functions.items[id - 1].self += ticks_to_time(data, ticks);
	return NULL;
}

static struct error *add_arc(struct sums *sums, const struct source *source,
			     const struct probe_arc *record)
{
	const struct probe_data *data = source->data;
	const struct probe_function *function =
		probe_data_find(data, record->callee, PROBE_FUNCTION);
	const struct probe_thread *thread = probe_data_find(data, function->thread, PROBE_THREAD);
	const struct probe_function *from = probe_data_find(data, record->caller, PROBE_FUNCTION);
	uint32_t callee = u64_map_get(&source->functions, record->callee);
	uint32_t caller = u64_map_get(&source->functions, record->caller);
	struct calls *calls = sums->calls;
	double ticks = record->total;

	if (!callee)
		return NULL;
	if (record->is_open)
		ticks += (double)MAX((int64_t)(thread->last - record->opened), 0) +
			 ticks_since_last_event(data, thread);
	if (has_overstayed(from)) {
		TRY(find_jump_row(sums, source, from, &caller));
		if (!has_overstayed(function))
			calls->functions.items[caller - 1].total += ticks_to_time(data, ticks);
	}
	if (has_overstayed(function)) {
		ticks = 0;
		if (caller)
			calls->functions.items[caller - 1].doubts |= DOUBT_TIME;
	}

	size_t id = u64_map_get(&sums->arcs, pair_key(caller, callee));

	if (!id) {
		TRY_ALLOC(vec_push(&calls->arcs, (struct call_arc){ .caller = caller - 1,
								    .callee = callee - 1 }));
		id = calls->arcs.count;
		TRY_ALLOC(u64_map_set(&sums->arcs, pair_key(caller, callee), id));
	}
	calls->arcs.items[id - 1].calls += record->calls;
	calls->arcs.items[id - 1].total += ticks_to_time(data, ticks);
	sums->call_count += record->calls;
	sums->call_costs += ((double)data->header.enter_cost + data->header.exit_cost) *
			    record->calls * probe_data_tick(data) / (1 << PROBE_COST_SHIFT);
	return NULL;
}

static struct error *add_entry(struct sums *sums, struct source *source,
			       const struct probe_entry *entry)
{
	const struct probe_timer *timer = (const void *)entry->record;
	const struct probe_thread *thread = (const void *)entry->record;
	uint32_t group = 0;

	switch (entry->record->kind) {
	case PROBE_THREAD:
		if (selects_thread(sums->spec, source, entry->id))
			sums->calls->abandoned_calls += thread->abandoned;
		return NULL;
	case PROBE_FUNCTION:
		return add_function(sums, source, entry);
	case PROBE_ARC:
		return add_arc(sums, source, (const void *)entry->record);
	case PROBE_TIMER:
		if (!selects_thread(sums->spec, source, timer->thread))
			return NULL;
		TRY(find_group(sums, source->data, timer->thread, &group));
		return sums_add_timer(sums, source->data, timer, group);
	default:
		return NULL;
	}
}

struct error *sums_add(struct sums *sums, const struct probe_data *data)
{
	const struct probe_header *header = &data->header;
	struct source source = { data, .program = program_of(data) };
	struct calls *calls = sums->calls;
	struct call_process process = { header->pid, arena_strdup(&calls->strings, header->name),
					header->state };
	struct error *err = NULL;

	TRY_ALLOC(process.name && vec_push(&calls->processes, process));
	calls->lost_calls += header->lost_calls;
	calls->lost_intervals += header->lost_intervals;
	for (size_t i = 0; !err && i < data->entries.count; i++)
		err = add_entry(sums, &source, &data->entries.items[i]);
	u64_map_free(&source.functions);
	/* Even a file with no record left lacks something. */
	if (!calls->separation)
		doubts_add_file(&sums->merged, data);
	return err;
}

static struct error *add_code(struct profile *code, struct call_function *function, bool is_named)
{
	static const struct session_image no_image = { .kind = IMAGE_UNKNOWN, .path = "" };
	uint32_t image = profile_add_image(code, function->image ?: &no_image);
	struct session_function recorded = { .image = image,
					     .start = function->address,
					     .size = 1,
					     .name = is_named ? function->name : "" };

	TRY_ALLOC(image && (function->code = profile_add_function(code, &recorded)));
	code->functions.items[function->code].name = function->name;
	TRY_ALLOC(profile_add_frame(code, &(struct profile_frame){ .image = image }));
	if (function->is_in_program)
		TRY_ALLOC(vec_push(&code->cells, (struct profile_cell){ .program = image }));
	return NULL;
}

static struct error *name_function(struct sums *sums, struct call_function *function)
{
	const struct request *request = sums->request;
	struct arena *strings = &sums->calls->strings;
	struct image_symbol symbol = {};
	const char *name;

	if (!function->image && function->address == PROBE_SWITCH_ADDRESS)
		name = SWITCH_NAME;
	else if (!function->image && function->address == PROBE_JUMP_ADDRESS)
		name = JUMP_NAME;
	else if (!function->image)
		name = function->address ?
			       arena_printf(strings, "[unknown]+0x%" PRIx64, function->address) :
			       OVERFLOW_NAME;
	else if (symbolizer_open(sums->symbolizer, function->image) &&
		 symbolizer_symbol_at(sums->symbolizer, function->image, function->address,
				      &symbol))
		/* A program that is not position-independent lends a function its PLT entry. */
		name = arena_copy(strings, symbol.name,
				  strlen(symbol.name) - (text_ends_with(symbol.name, "@plt") ?
								 strlen("@plt") :
								 0));
	else
		name = arena_printf(strings, "%s+0x%" PRIx64, text_base_name(function->image_name),
				    function->address);
	TRY_ALLOC(name && (function->name = demangle(name, request->demangling, strings)));
	function->is_excluded |=
		request_hides(request, request_lists(request, function->name, name));
	return add_code(sums->calls->code, function, !function->image || symbol.name);
}

static int compare_functions(const void *first, const void *second)
{
	const struct call_function *a = *(struct call_function *const *)first;
	const struct call_function *b = *(struct call_function *const *)second;

	return COMPARE(a->group, b->group)	   ?:
		       COMPARE(b->self, a->self)   ?:
		       COMPARE(b->calls, a->calls) ?:
		       strcmp(a->name, b->name)	   ?:
						     COMPARE(a, b);
}

static int compare_arcs(const void *first, const void *second)
{
	const struct call_arc *a = first, *b = second;

	return COMPARE(a->caller, b->caller)	   ?:
		       COMPARE(b->total, a->total) ?:
		       COMPARE(b->calls, a->calls) ?:
						     COMPARE(a->callee, b->callee);
}

/* Tables also list what ran only while profiling was stopped. That stays only as a caller. */
static struct error *sort_used(struct sums *sums)
{
	struct calls *calls = sums->calls;
	CLEANUP(vec_free) typeof(calls->functions) old = calls->functions;
	CLEANUP(vec_free) VEC(struct call_function *) order = {};
	CLEANUP(vec_free) VEC(uint32_t) places = {};

	memset(&calls->functions, 0, sizeof(calls->functions));
	TRY_ALLOC(vec_resize(&places, old.count));
	vec_keep(arc, &calls->arcs, arc->calls || arc->total);
	vec_for_each(arc, &calls->arcs) {
		if (arc->caller != CALLS_NO_CALLER)
			places.items[arc->caller] = true;
		places.items[arc->callee] = true;
	}
	vec_for_each(function, &old) {
		if (!places.items[function - old.items] && !function->self)
			continue;
		TRY(name_function(sums, function));
		TRY_ALLOC(vec_push(&order, function));
	}
	vec_sort(&order, compare_functions);
	vec_for_each(function, &order) {
		places.items[*function - old.items] = calls->functions.count;
		TRY_ALLOC(vec_push(&calls->functions, **function));
	}
	vec_for_each(arc, &calls->arcs) {
		arc->callee = places.items[arc->callee];
		if (arc->caller != CALLS_NO_CALLER)
			arc->caller = places.items[arc->caller];
	}
	vec_sort(&calls->arcs, compare_arcs);
	return NULL;
}

static void apply_threshold(struct sums *sums)
{
	struct calls *calls = sums->calls;

	vec_for_each(function, &calls->functions) {
		bool has_time = calls->clock != PROBE_CLOCK_NONE;
		const struct call_group *group = &calls->groups.items[function->group];

		function->is_hidden = function->is_excluded ||
				      !request_reaches(sums->request,
						       has_time ? function->total : function->calls,
						       has_time ? group->self : group->calls);
	}
}

struct error *sums_finish(struct sums *sums)
{
	struct calls *calls = sums->calls;

	vec_for_each(arc, &calls->arcs) {
		calls->functions.items[arc->callee].calls += arc->calls;
		calls->functions.items[arc->callee].total += arc->total;
	}
	vec_for_each(function, &calls->functions) {
		/* The estimate of the probes' cost can be off by more than a tiny callee takes. */
		function->total = MAX(function->total, function->self);
		calls->groups.items[function->group].self += function->self;
		calls->groups.items[function->group].calls += function->calls;
		if (!function->image && !function->address)
			calls->overflowed_calls += function->calls;
		if (!function->image && function->address == PROBE_SWITCH_ADDRESS)
			calls->has_unseen_switches |= function->self;
	}
	doubts_finish(sums);
	TRY(sort_used(sums));
	apply_threshold(sums);
	sums_finish_timers(sums);
	calls->call_cost = sums->call_costs / MAX(sums->call_count, 1);
	calls->timer_cost = sums->timer_costs / MAX(sums->interval_count, 1);
	calls->removed = MIN(sums->call_costs + sums->timer_costs, 0x1p63);
	return NULL;
}

void sums_free(struct sums *sums)
{
	intern_table_free(&sums->groups);
	intern_table_free(&sums->images);
	intern_table_free(&sums->functions);
	intern_table_free(&sums->timers);
	u64_map_free(&sums->arcs);
	vec_for_each(list, &sums->lengths)
		vec_free(list);
	vec_free(&sums->lengths);
	symbolizer_destroy(sums->symbolizer);
}
