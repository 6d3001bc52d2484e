// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/waits_text.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "report/analysis/wait_stacks.h"
#include "report/formats/export.h"
#include "report/formats/screen.h"
#include "report/formats/text.h"

#define WIDTH_TIME 11
#define WIDTH_CAUSE 12
#define WIDTH_RANGE 28
#define WIDTH_OF_A_FILE 130
#define INDENT "           "
#define ARROW " > "

#define MS "%" PRIu64 ".%03u"
#define AS_MS(us) ((us) / 1000), ((unsigned int)((us) % 1000))

enum section {
	HOLDUPS,
	SLEEPS,
	UNENDED,
	SECTION_COUNT
};

static const struct {
	const char *longest_title, *sums_title;
	size_t longest, sums; /* rows */
} sections[] = {
	[HOLDUPS] = { "Longest waits", "Waits by stack", 10, 20 },
	[SLEEPS] = { "Longest sleeps and waits for work", "Sleeps and waits for work by stack", 3,
		     5 },
	[UNENDED] = { "Still waiting at the end", NULL, 5, 0 },
};

struct writer {
	const struct report *report;
	struct wait_stacks stacks;
	wait_sum_list sums;
	size_t width; /* of a stack */
	bool has_title;
};

static void writer_free(struct writer *writer)
{
	wait_stacks_free(&writer->stacks);
	vec_free(&writer->sums);
}

static enum section section_of(const struct writer *writer, const struct profile_wait *wait)
{
	if (wait->is_open)
		return UNENDED;
	return wait_is_sleep(&writer->stacks, writer->report->profile, wait) ? SLEEPS : HOLDUPS;
}

/* Innermost first. Sets the number of the kernel's names among them. */
static struct error *list_names(const struct writer *writer, const struct profile_wait *wait,
				struct arena *strings, string_list *names, size_t *in_kernel)
{
	const struct profile *profile = writer->report->profile;

	for (uint32_t stack = wait->stack; stack; stack = profile->stacks.items[stack].parent) {
		uint32_t function = profile_frame_of(profile, stack)->function;
		const char *name = profile_short_name(profile, function, strings);
		bool is_last = !profile->stacks.items[stack].parent && !names->count;

		if (wait_stacks_is_plumbing(&writer->stacks, function) && !is_last)
			continue;
		if (name && profile_stack_is_in_kernel(profile, stack)) {
			name = arena_printf(strings, "%s_[k]", name);
			*in_kernel += 1;
		}
		TRY_ALLOC(name && vec_push(names, name));
	}
	TRY_ALLOC(!wait->is_truncated || vec_push(names, TRUNCATED_NAME));
	TRY_ALLOC(wait->stack || vec_push(names, WAIT_NO_STACK));
	return NULL;
}

/* What does not fit goes first from the middle of the kernel's part, then from the outer end. */
static struct error *write_stack(const struct writer *writer, const struct profile_wait *wait)
{
	CLEANUP(arena_free) struct arena strings = {};
	CLEANUP(vec_free) string_list names = {};
	size_t in_kernel = 0, width = 0, count = 1;

	TRY(list_names(writer, wait, &strings, &names, &in_kernel));
	vec_for_each(name, &names)
		width += screen_width(*name) + strlen(ARROW);

	bool is_whole = width <= writer->width + strlen(ARROW);
	const char *line = names.items[0];

	if (!is_whole && in_kernel > 3) {
		TRY_ALLOC(line = arena_printf(&strings, "..." ARROW "%s", line));
		count = in_kernel - 1;
	}
	for (; count < names.count; count++) {
		const char *longer =
			arena_printf(&strings, "%s" ARROW "%s", names.items[count], line);
		size_t dots = is_whole || count + 1 == names.count ? 0 : strlen("..." ARROW);

		TRY_ALLOC(longer);
		if (screen_width(longer) + dots > writer->width)
			break;
		line = longer;
	}
	if (count < names.count)
		line = arena_printf(&strings, "..." ARROW "%s", line);
	TRY_ALLOC(line && (line = screen_fit(&strings, line, writer->width, KEEP_END)));
	fprintf(writer->report->out, INDENT "%s\n", line);
	return NULL;
}

static void write_thread(const struct report *report, const char *before, uint32_t id)
{
	const struct profile_thread *thread = &report->profile->threads.items[id];

	fputs(before, report->out);
	text_print_safely(report->out, wait_thread_name(report->profile, id));
	if (thread->kind != PROCESS_IDLE)
		fprintf(report->out, " (%" PRIu32 ")", thread->tid);
}

static struct error *write_wait(const struct writer *writer, const struct profile_wait *wait)
{
	const struct report *report = writer->report;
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
	return write_stack(writer, wait);
}

static bool write_title(struct writer *writer, const char *title, size_t shown, size_t count)
{
	if (!count || writer->report->layout->no_header)
		return false;
	fprintf(writer->report->out, "%s%s (%zu of %zu)\n", writer->has_title ? "\n" : "", title,
		shown, count);
	writer->has_title = true;
	return true;
}

static struct error *write_longest(struct writer *writer, enum section section)
{
	const wait_list *waits = &writer->report->profile->waits;
	size_t count = 0, shown;

	vec_for_each(wait, waits)
		count += section_of(writer, wait) == section;
	shown = MIN(count, sections[section].longest);
	if (write_title(writer, sections[section].longest_title, shown, count))
		fprintf(writer->report->out, "%-*s%-*s%-*sthread, and its stack\n", WIDTH_TIME,
			"ms", WIDTH_CAUSE, "cause", WIDTH_RANGE, "when");
	for (const struct profile_wait *wait = waits->items; shown; wait++) {
		if (section_of(writer, wait) != section)
			continue;
		TRY(write_wait(writer, wait));
		shown--;
	}
	return NULL;
}

static struct error *write_sum(const struct writer *writer, const struct wait_sum *sum,
			       uint64_t total)
{
	const struct report *report = writer->report;
	struct text_line line = { report->out, 0 };

	text_cell_printf(&line, WIDTH_TIME, MS, AS_MS(sum->total_us));
	text_cell(&line, WIDTH_NUMBER, text_percent(sum->total_us, total).text);
	text_cell_number(&line, WIDTH_NUMBER, sum->count);
	text_cell_printf(&line, WIDTH_CAUSE, MS, AS_MS(sum->longest->length_us));
	text_cell(&line, WIDTH_CAUSE, wait_cause_name(sum->longest->cause));
	text_cell(&line, 0, wait_thread_name(report->profile, sum->longest->thread));
	if (sum->has_many_threads)
		text_cell(&line, 0, "and others");
	if (sum->unsure_count)
		text_cell_printf(&line, 0, "(%" PRIu64 " ready to run for an unknown part)",
				 sum->unsure_count);
	text_end_line(&line);
	return write_stack(writer, sum->longest);
}

/* Shares are of the section, so that an idle thread does not make every holdup look small. */
static struct error *write_sums(struct writer *writer, enum section section)
{
	const struct request *request = writer->report->request;
	CLEANUP(vec_free) wait_sum_list sums = {};
	uint64_t total = 0;
	size_t shown = 0;

	vec_for_each(sum, &writer->sums) {
		if (section_of(writer, sum->longest) != section)
			continue;
		TRY_ALLOC(vec_push(&sums, *sum));
		total += sum->total_us;
	}
	while (shown < sums.count &&
	       (request->threshold ? request_reaches(request, sums.items[shown].total_us, total) :
				     shown < sections[section].sums))
		shown++;
	if (write_title(writer, sections[section].sums_title, shown, sums.count))
		fprintf(writer->report->out, "%-*s%-*s%-*s%-*s%-*sthread, and the stack\n",
			WIDTH_TIME, "total ms", WIDTH_NUMBER, "%", WIDTH_NUMBER, "waits",
			WIDTH_CAUSE, "longest ms", WIDTH_CAUSE, "cause");
	for (size_t i = 0; i < shown; i++)
		TRY(write_sum(writer, &sums.items[i], total));
	return NULL;
}

struct error *write_waits_text(const struct report *report)
{
	struct screen_size screen = screen_size_of(report->out);
	CLEANUP(writer_free)
	struct writer writer = { report,
				 .width = (screen.is_known ? screen.columns : WIDTH_OF_A_FILE) -
					  strlen(INDENT) };

	TRY(wait_stacks_judge(&writer.stacks, report->profile));
	TRY(waits_sum(report->profile, &writer.sums));
	for (int section = 0; section < SECTION_COUNT; section++) {
		TRY(write_longest(&writer, section));
		TRY(write_sums(&writer, section));
	}
	return NULL;
}
