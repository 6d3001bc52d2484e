// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/csv.h"

#include <inttypes.h>

#include "report/views/calls_view.h"

#define GROUP_TITLES "unit,tgid,tid,thread"

static void put_titles(struct csv *csv, const struct report *report, const char *titles)
{
	if (report->layout->no_header)
		return;
	csv_printf(csv, "%s", titles);
	csv_end_line(csv);
}

static void put_unit(struct csv *csv, const struct calls *calls)
{
	csv_text(csv, calls->clock == PROBE_CLOCK_NONE ? "none" : calls_unit(calls->clock));
}

static void put_id(struct csv *csv, uint32_t id)
{
	if (id)
		csv_number(csv, id);
	else
		csv_text(csv, "");
}

static void put_group(struct csv *csv, const struct calls *calls, uint32_t index)
{
	const struct call_group *group = &calls->groups.items[index];

	put_unit(csv, calls);
	put_id(csv, group->pid);
	put_id(csv, group->tid);
	csv_text(csv, group->name);
}

static void put_timer(struct csv *csv, const struct calls *calls, const struct call_timer *timer)
{
	uint64_t figures[] = { timer->min, timer->max, timer->mean, timer->p50,
			       timer->p90, timer->p99, timer->p999 };

	csv_text(csv, timer->name);
	csv_number(csv, timer->count);
	csv_number(csv, timer->total);
	csv_number(csv, timer->total);
	csv_printf(csv, "timer,");
	put_group(csv, calls, timer->group);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		if (timer->doubts & DOUBT_LENGTH)
			csv_text(csv, "");
		else
			csv_number(csv, figures[i]);
	csv_number(csv, timer->stray_stops);
	if (timer->slowest_count)
		csv_number(csv, timer->slowest[0].monotonic_ns);
	else
		csv_text(csv, "");
	csv_text(csv, calls_at_least(timer->doubts));
	csv_end_line(csv);
}

static struct error *write_flat(struct csv *csv, const struct report *report)
{
	CLEANUP(vec_free) function_list functions = {};

	TRY(calls_list_functions(report, &functions));
	put_titles(csv, report,
		   "name,calls,total,self,kind,image," GROUP_TITLES
		   ",min,max,mean,p50,p90,p99,p999,stray_stops,slowest_began,at_least");
	vec_for_each(item, &functions) {
		const struct call_function *function = *item;

		csv_text(csv, function->name);
		csv_number(csv, function->calls);
		csv_number(csv, function->total);
		csv_number(csv, function->self);
		csv_printf(csv, "function");
		csv_text(csv, calls_image_name(report, function->image_name));
		put_group(csv, report->calls, function->group);
		csv_printf(csv, ",,,,,,,,");
		csv_text(csv, calls_at_least(function->doubts));
		csv_end_line(csv);
	}
	vec_for_each(timer, &report->calls->timers)
		if (!timer->is_hidden)
			put_timer(csv, report->calls, timer);
	return NULL;
}

static void write_graph(struct csv *csv, const struct report *report)
{
	const struct calls *calls = report->calls;

	put_titles(csv, report,
		   "caller,callee,calls,total,caller_image,callee_image," GROUP_TITLES ",at_least");
	vec_for_each(arc, &calls->arcs) {
		static const struct call_function nobody = { .name = "",
							     .image_name = "",
							     .is_hidden = true };
		const struct call_function *callee = &calls->functions.items[arc->callee];
		const struct call_function *caller = arc->caller == CALLS_NO_CALLER ?
							     &nobody :
							     &calls->functions.items[arc->caller];

		if (caller->is_hidden && callee->is_hidden)
			continue;
		csv_text(csv, caller->name);
		csv_text(csv, callee->name);
		csv_number(csv, arc->calls);
		csv_number(csv, arc->total);
		csv_text(csv, calls_image_name(report, caller->image_name));
		csv_text(csv, calls_image_name(report, callee->image_name));
		put_group(csv, calls, callee->group);
		csv_text(csv, calls_at_least(callee->doubts));
		csv_end_line(csv);
	}
}

static struct error *write_changes(struct csv *csv, const struct report *report)
{
	CLEANUP(vec_free) change_list changes = {};

	TRY(calls_compare(report->baseline_calls, report->calls, report->request, &changes));
	put_titles(csv, report,
		   "name,calls,total,self,old_calls,old_total,old_self,kind,image,unit,thread,"
		   "at_least,old_at_least");
	vec_for_each(change, &changes) {
		csv_text(csv, change->name);
		csv_printf(csv, "%" PRIu64 ",%" PRIu64 ",%" PRIu64, change->new.calls,
			   change->new.total, change->new.self);
		csv_printf(csv, "%" PRIu64 ",%" PRIu64 ",%" PRIu64, change->old.calls,
			   change->old.total, change->old.self);
		csv_text(csv, change->is_timer ? "timer" : "function");
		csv_text(csv, calls_image_name(report, change->image_name));
		put_unit(csv, report->calls);
		csv_text(csv, change->group_name);
		csv_text(csv, calls_at_least(change->new.doubts));
		csv_text(csv, calls_at_least(change->old.doubts));
		csv_end_line(csv);
	}
	return NULL;
}

struct error *write_calls_csv(const struct report *report)
{
	struct csv csv = { .out = report->out };

	if (report->baseline_calls)
		return write_changes(&csv, report);
	if (report->layout->view == VIEW_CALLS)
		return write_flat(&csv, report);
	write_graph(&csv, report);
	return NULL;
}
