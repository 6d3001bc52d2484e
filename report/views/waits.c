// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --waits: the longest waits, and their sums by stack. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/text.h"
#include "report/formats/export.h"
#include "report/views/view.h"

#define LONGEST_SHOWN 10
#define OPEN_SHOWN 5
#define SUMS_SHOWN 20
#define WIDTH_TIME 11
#define WIDTH_CAUSE 12
#define WIDTH_RANGE 28
#define INDENT "           "
#define NO_STACK "[stack not captured]"

#define MS "%" PRIu64 ".%03u"
#define AS_MS(us) ((us) / 1000), ((unsigned int)((us) % 1000))

static void tell_gaps(const struct report *report)
{
	const wait_list *waits = &report->profile->waits;
	size_t without_stack = 0, without_wakeup = 0;
	bool saw_wakeups = false;

	vec_for_each(wait, waits) {
		without_stack += !wait->stack;
		if (wait->cause != WAIT_BLOCKED || wait->is_open)
			continue;
		saw_wakeups |= wait->is_ready_known;
		without_wakeup += wait_may_have_lacked_cpu(report->profile, wait);
	}
	if (without_stack)
		notify(report->notifier,
		       "note: %zu of %zu waits have no stack; that needs root or kernel.perf_event_paranoid at 1, and a higher --max-overhead if threads switch very often",
		       without_stack, waits->count);
	if (without_wakeup && !saw_wakeups)
		notify(report->notifier,
		       "note: the wake-up of %zu blocked waits was not seen, so they may include time spent waiting for a CPU; that needs root, outside any container",
		       without_wakeup);
}

static struct error *check_waits(const struct report *report)
{
	const struct request *request = report->request;

	if (!spec_selects_all_images(&request->spec) || request->include_symbols.count ||
	    request->exclude_symbols.count)
		notify(report->notifier,
		       "warning: images and symbols do not select waits; use process: or thread:");
	if (!report->profile->waits.count && report->layout->format != FORMAT_JSON)
		return error_hint(error_new("no waits found"),
				  "record with --off-cpu; if you did, select more threads or time");
	tell_gaps(report);
	return NULL;
}

static void put_text(struct buffer *text, const char *more)
{
	put_bytes(text, more, strlen(more));
}

/* As in folded stacks, a semicolon in a name must not pass for the separator. */
static void put_name(struct buffer *text, const char *name, const char *separator)
{
	for (; *name; name++)
		if (*name == ';' && *separator == ';')
			put_text(text, "\\x3b");
		else
			put_bytes(text, name, 1);
}

/* From the outermost function to the innermost. Kernel functions are marked as in folded stacks. */
static struct error *describe_stack(const struct profile *profile, const struct profile_wait *wait,
				    const char *separator, struct buffer *text)
{
	CLEANUP(vec_free) id_list frames = {};

	text->bytes.count = 0;
	TRY(profile_list_frames(profile, wait->stack, &frames));
	if (wait->is_truncated) {
		put_text(text, TRUNCATED_NAME);
		put_text(text, separator);
	}
	for (size_t i = frames.count; i--;) {
		const struct profile_frame *frame = &profile->frames.items[frames.items[i]];

		put_name(text, profile->functions.items[frame->function].name, separator);
		if (session_image_is_kernel(&profile->images.items[frame->image].recorded))
			put_text(text, "_[k]");
		if (i)
			put_text(text, separator);
	}
	put_string(text, wait->stack ? "" : NO_STACK);
	TRY_ALLOC(!text->failed);
	return NULL;
}

static const char *thread_name(const struct profile *profile, uint32_t id)
{
	return *profile->threads.items[id].name ? profile->threads.items[id].name : "[unknown]";
}

static struct error *write_stack(const struct report *report, const struct profile_wait *wait)
{
	CLEANUP(buffer_free) struct buffer text = {};

	TRY(describe_stack(report->profile, wait, " > ", &text));
	fputs(INDENT, report->out);
	text_print_safely(report->out, (const char *)text.bytes.items);
	fputc('\n', report->out);
	return NULL;
}

static void write_thread(const struct report *report, const char *before, uint32_t id)
{
	const struct profile_thread *thread = &report->profile->threads.items[id];

	fputs(before, report->out);
	text_print_safely(report->out, thread_name(report->profile, id));
	if (thread->kind != PROCESS_IDLE)
		fprintf(report->out, " (%" PRIu32 ")", thread->tid);
}

static struct error *write_wait(const struct report *report, const struct profile_wait *wait)
{
	struct text_line line = { report->out, 0 };

	text_cell_printf(&line, WIDTH_TIME, MS, AS_MS(wait->length_us));
	text_cell(&line, WIDTH_CAUSE, wait_cause_name(wait->cause));
	text_cell_printf(&line, WIDTH_RANGE, "time:%" PRIu64 "-%" PRIu64, wait->start_us / 1000,
			 (wait->start_us + wait->length_us) / 1000 + 1);
	fprintf(report->out, "%*s", (int)line.padding, "");
	write_thread(report, "", wait->thread);
	if (wait->instead) {
		write_thread(report, "; instead ran ", wait->instead);
		fprintf(report->out, " for " MS " ms", AS_MS(wait->instead_us));
	}
	if (wait->waker)
		write_thread(report, "; woken by ", wait->waker);
	if (wait->ready_us >= 1000 && wait->ready_us < wait->length_us)
		fprintf(report->out, "; ready to run for the last " MS " ms",
			AS_MS(wait->ready_us));
	if (wait_may_have_lacked_cpu(report->profile, wait))
		fputs("; ready to run for an unknown part", report->out);
	fputc('\n', report->out);
	return write_stack(report, wait);
}

static struct error *write_longest(const struct report *report, bool open, size_t limit)
{
	size_t count = 0, shown = 0;

	vec_for_each(wait, &report->profile->waits)
		count += wait->is_open == open;
	if (count && !report->layout->no_header) {
		fprintf(report->out, "%s%s (%zu of %zu)\n",
			open && count < report->profile->waits.count ? "\n" : "",
			open ? "Still waiting at the end" : "Longest waits", MIN(count, limit),
			count);
		fprintf(report->out, "%-*s%-*s%-*sthread, and its stack\n", WIDTH_TIME, "ms",
			WIDTH_CAUSE, "cause", WIDTH_RANGE, "when");
	}
	vec_for_each(wait, &report->profile->waits)
		if (wait->is_open == open && shown++ < limit)
			TRY(write_wait(report, wait));
	return NULL;
}

static struct error *write_sums(const struct report *report)
{
	CLEANUP(vec_free) wait_sum_list sums = {};
	double threshold = report->request->threshold;
	uint64_t total = 0;
	size_t shown = 0;

	TRY(waits_sum(report->profile, &sums));
	vec_for_each(sum, &sums)
		total += sum->total_us;
	while (shown < sums.count &&
	       (threshold ? request_reaches(report->request, sums.items[shown].total_us, total) :
			    shown < SUMS_SHOWN))
		shown++;
	if (sums.count && !report->layout->no_header)
		fprintf(report->out,
			"\nWaits by stack (%zu of %zu)\n%-*s%-*s%-*s%-*s%-*sthread, and the stack\n",
			shown, sums.count, WIDTH_TIME, "total ms", WIDTH_NUMBER, "%", WIDTH_NUMBER,
			"waits", WIDTH_CAUSE, "longest ms", WIDTH_CAUSE, "cause");
	for (const struct wait_sum *sum = sums.items; shown--; sum++) {
		struct text_line line = { report->out, 0 };

		text_cell_printf(&line, WIDTH_TIME, MS, AS_MS(sum->total_us));
		text_cell(&line, WIDTH_NUMBER, text_percent(sum->total_us, total).text);
		text_cell_number(&line, WIDTH_NUMBER, sum->count);
		text_cell_printf(&line, WIDTH_CAUSE, MS, AS_MS(sum->longest->length_us));
		text_cell(&line, WIDTH_CAUSE, wait_cause_name(sum->longest->cause));
		text_cell(&line, 0, thread_name(report->profile, sum->longest->thread));
		if (sum->has_many_threads)
			text_cell(&line, 0, "and others");
		if (sum->unsure_count)
			text_cell_printf(&line, 0, "(%" PRIu64 " ready to run for an unknown part)",
					 sum->unsure_count);
		text_end_line(&line);
		TRY(write_stack(report, sum->longest));
	}
	return NULL;
}

static struct error *write_text(const struct report *report)
{
	TRY(check_waits(report));
	TRY(write_longest(report, false, LONGEST_SHOWN));
	TRY(write_sums(report));
	return write_longest(report, true, OPEN_SHOWN);
}

static void put_thread(struct table *table, const struct profile *profile, uint32_t id)
{
	table_text(table, id ? thread_name(profile, id) : NULL);
	table_count_if(table, id, profile->threads.items[id].tid);
}

static void put_ms(struct table *table, bool is_known, uint64_t us)
{
	table_real(table, is_known ? us / 1e3 : NAN);
}

static struct error *write_table(const struct report *report, struct table *table)
{
	static const struct table_column columns[] = {
		{ "start_ms", .decimals = 3 },
		{ "end_ms", .decimals = 3 },
		{ "duration_ms", .decimals = 3 },
		{ .key = "cause" },
		{ "ready_ms", .decimals = 3 },
		{ .key = "cpu" },
		{ .key = "pid" },
		{ .key = "thread" },
		{ .key = "tid" },
		{ .key = "ran_instead" },
		{ .key = "ran_instead_tid" },
		{ "ran_instead_ms", .decimals = 3 },
		{ .key = "woken_by" },
		{ .key = "woken_by_tid" },
		{ .key = "stack" },
	};
	const struct profile *profile = report->profile;
	CLEANUP(buffer_free) struct buffer stack = {};

	TRY(check_waits(report));
	table_begin(table, columns, ARRAY_SIZE(columns));
	/* Those that never ended come last, with no end. */
	for (int open = 0; open <= 1; open++) {
		vec_for_each(wait, &profile->waits) {
			if (wait->is_open != open)
				continue;
			TRY(describe_stack(profile, wait, ";", &stack));
			put_ms(table, true, wait->start_us);
			put_ms(table, !open, wait->start_us + wait->length_us);
			put_ms(table, true, wait->length_us);
			table_text(table, wait_cause_name(wait->cause));
			put_ms(table, wait->is_ready_known, wait->ready_us);
			table_count(table, wait->cpu);
			table_count(table, profile->threads.items[wait->thread].pid);
			put_thread(table, profile, wait->thread);
			put_thread(table, profile, wait->instead);
			put_ms(table, wait->instead, wait->instead_us);
			put_thread(table, profile, wait->waker);
			table_text(table, (const char *)stack.bytes.items);
		}
	}
	return NULL;
}

/* A profile whose one event is microseconds of waiting. */
static struct error *write_waits_folded(const struct report *report)
{
	struct profile_event event = { .name = "waits", .count = 1, .is_selected = true };
	struct profile waiting = *report->profile;
	CLEANUP(vec_free) typeof(waiting.cells) cells = {};
	struct report of_waits = *report;

	TRY(check_waits(report));
	vec_for_each(wait, &waiting.waits) {
		struct profile_cell cell = {
			.cost = { wait->length_us, 1 },
			.stack = wait->stack,
			.thread = wait->thread,
			.is_truncated = wait->is_truncated || !wait->stack,
		};

		if (wait->is_open)
			continue;
		TRY_ALLOC(vec_push(&cells, cell));
		cost_add(&event.total, cell.cost);
	}
	waiting.cells = cells;
	waiting.events = (typeof(waiting.events)){ &event, 1, 1 };
	of_waits.profile = &waiting;
	return write_folded(&of_waits);
}

const struct view view_waits = {
	.name = "--waits",
	.help = "show when and why threads did not run, if recorded with --off-cpu",
	.needs = { .detail = DETAIL_WAITS, .accepts_no_samples = true },
	.gaps = GAPS_OF_FUNCTIONS,
	.options = TAKES_SPECS | TAKES_NAMING | TAKES_NO_HEADER,
	.text_options = TAKES_THRESHOLD,
	.write_table = write_table,
	.write = { [FORMAT_TEXT] = write_text, [FORMAT_FOLDED] = write_waits_folded },
	.exports = EXPORT(FORMAT_HTML) | EXPORT(FORMAT_JSON),
};
