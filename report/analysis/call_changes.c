// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/call_changes.h"

#include "lib/base/intern.h"
#include "lib/base/text.h"

struct matcher {
	struct intern_table keys;
	change_list *changes;
	VEC(bool) is_shown; /* in either run */
};

static void matcher_free(struct matcher *matcher)
{
	intern_table_free(&matcher->keys);
	vec_free(&matcher->is_shown);
}

/* `row` has its figures in `new`. `library` is "" for the program, whatever its file is called. */
static struct error *add(struct matcher *matcher, struct call_change row, const char *library,
			 bool is_new, bool is_hidden)
{
	CLEANUP(free_auto)
	char *key = text_printf("%d/%s/%zu/%s%s", row.is_timer, library, strlen(row.group_name),
				row.group_name, row.name);
	uint32_t id = key ? intern_string(&matcher->keys, key) : 0;

	TRY_ALLOC(id);
	if (id > matcher->changes->count)
		TRY_ALLOC(vec_resize(matcher->changes, id) && vec_resize(&matcher->is_shown, id));

	struct call_change *change = &matcher->changes->items[id - 1];
	struct call_figures *figures = is_new ? &change->new : &change->old;

	change->is_timer = row.is_timer;
	change->name = row.name;
	change->image_name = row.image_name;
	change->group_name = row.group_name;
	figures->calls += row.new.calls;
	figures->self += row.new.self;
	figures->total += row.new.total;
	figures->doubts |= row.new.doubts;
	matcher->is_shown.items[id - 1] |= !is_hidden;
	return NULL;
}

static struct error *add_run(struct matcher *matcher, const struct calls *calls, bool is_new)
{
	vec_for_each(function, &calls->functions) {
		struct call_change row = {
			.name = function->name,
			.image_name = function->image_name,
			.group_name = calls->groups.items[function->group].name,
			.new = { function->calls, function->self, function->total,
				 function->doubts },
		};

		TRY(add(matcher, row, function->is_in_program ? "" : text_base_name(row.image_name),
			is_new, function->is_excluded));
	}
	vec_for_each(timer, &calls->timers) {
		struct call_change row = {
			.is_timer = true,
			.name = timer->name,
			.image_name = "",
			.group_name = calls->groups.items[timer->group].name,
			.new = { timer->count, timer->total, timer->total, timer->doubts },
		};

		TRY(add(matcher, row, "", is_new, timer->is_hidden));
	}
	return NULL;
}

/* A row that a run lacks may have been in one of its gaps. */
static void doubt_absence(const struct calls *calls, const struct call_change *change,
			  struct call_figures *figures)
{
	vec_for_each(group, &calls->groups)
		if (!figures->calls && !strcmp(group->name, change->group_name))
			figures->doubts |=
				change->is_timer ? group->timer_doubts : group->function_doubts;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static int compare_changes(const void *first, const void *second)
{
	const struct call_change *a = first, *b = second;
	int order = COMPARE(a->is_timer, b->is_timer) ?: strcmp(a->group_name, b->group_name);

	if (!order)
		order = COMPARE(distance(b->old.self, b->new.self),
				distance(a->old.self, a->new.self));
	if (!order)
		order = COMPARE(distance(b->old.calls, b->new.calls),
				distance(a->old.calls, a->new.calls));
	return order ?: strcmp(a->name, b->name) ?: strcmp(a->image_name, b->image_name);
}

/* Functions of one name, and threads of one name, are judged as the one row that they are. */
static bool reaches(const struct request *request, const struct calls *calls,
		    const struct call_change *change, const struct call_figures *figures)
{
	bool has_time = calls->clock != PROBE_CLOCK_NONE;
	double whole = 0;

	vec_for_each(group, &calls->groups)
		if (!strcmp(group->name, change->group_name))
			whole += has_time ? group->self : group->calls;
	return request_reaches(request, has_time ? figures->total : figures->calls, whole);
}

struct error *calls_compare(const struct calls *old, const struct calls *new,
			    const struct request *request, change_list *changes)
{
	CLEANUP(matcher_free) struct matcher matcher = { .changes = changes };
	size_t shown = 0;

	if (old->clock != new->clock)
		return error_hint(error_new("cannot compare a run on clock %s with one on clock %s",
					    calls_clock_name(old->clock),
					    calls_clock_name(new->clock)),
				  "run both with the same OPPROBE_CLOCK");
	TRY(add_run(&matcher, old, false));
	TRY(add_run(&matcher, new, true));
	for (size_t i = 0; i < matcher.is_shown.count; i++) {
		struct call_change *change = &changes->items[i];

		doubt_absence(old, change, &change->old);
		doubt_absence(new, change, &change->new);
		if (matcher.is_shown.items[i] && (change->is_timer || !request->threshold ||
						  reaches(request, old, change, &change->old) ||
						  reaches(request, new, change, &change->new)))
			changes->items[shown++] = *change;
	}
	changes->count = shown;
	vec_sort(changes, compare_changes);
	return NULL;
}
