// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/tally.h"

#include <sys/ioctl.h>

#include "daemon/source/common.h"
#include "daemon/source/perf_ring.h"
#include "daemon/source/target_usage.h"
#include "events/counters.h"
#include "events/counting.h"
#include "events/perf_open.h"

#define RING_SIZE (64 * 1024)
/* Sooner would put more under no thread; later would leave more to a kill. */
#define SETTLE_INTERVAL (10 * NSEC_PER_SEC)
#define BRIEF_PERIODS 4
/* Clocks differ a little, and a command runs for a moment before its counters do. */
#define HIDDEN_NS_MIN (3 * NSEC_PER_MSEC)
#define HIDDEN_PARTS_MIN 100
#define UNCHARGED_PARTS 4 /* less may be a hypervisor's */
#define DUMMY_ERROR_PARTS 10
#define READING_INTERVAL_MIN (50 * NSEC_PER_MSEC)
/* A process with many threads has as many counters to read. */
#define READING_COST_PARTS 200

struct exit_ring {
	struct perf_ring ring;
	const struct tally *tally;
	uint32_t event;
};

/* A queue of one reading, so that the collector gets it after the samples that it covers. */
struct reading_ring {
	struct ring ring;
	uint64_t since, time; /* of the one that waits; equal if none does */
	uint64_t next_due;
	struct reading delivered[EVENTS_MAX], taken[EVENTS_MAX];
};

struct tally {
	struct source source;
	const struct recording_options *options;
	const struct source *samples;
	struct event_set events; /* as they are counted */
	bool is_comparable[EVENTS_MAX];
	struct counting counting;
	struct reading totals[EVENTS_MAX];
	/* Where whole CPUs are sampled, their PMUs count too: that costs a switch of tasks nothing.
	 */
	struct event_set cpu_events;
	struct counting cpu_counting;
	struct reading cpu_totals[EVENTS_MAX];
	struct perf_layout layout;
	VEC(struct exit_ring) exits; /* it never grows, since the source points into it */
	int anchors[EVENTS_MAX];
	bool has_stopped;
	uint64_t settled_at;
	struct reading_ring readings;
	struct target_usage usage;
};

static struct tally *tally_of(struct source *source)
{
	return container_of(source, struct tally, source);
}

static const struct event *event_of(const struct tally *tally, uint32_t index)
{
	return &tally->options->events->events[index];
}

/* A timer, and an old PMU, count in both modes even where only one is sampled. */
static bool counts_as_sampled(const struct tally *tally, const struct event *event)
{
	return event->user == event->kernel || event->kind == EVENT_SOFTWARE ||
	       (event_is_hardware(event) && machine_filters_modes(tally->options->machine));
}

/* For what no known gap explains. */
static enum unsampled_cause usual_cause(const struct tally *tally, uint32_t index, uint64_t count)
{
	const struct event *event = event_of(tally, index);

	if (tally->samples->sees_all_processes)
		return UNSAMPLED_BETWEEN;
	/* The timer counts on in the kernel. */
	if (event->kind == EVENT_TIMER && event->kernel && tally->samples->is_user_only &&
	    count / BRIEF_PERIODS > tally->samples->inherited[index].period)
		return UNSAMPLED_KERNEL;
	return UNSAMPLED_SHORT_LIVED;
}

/* A thread's exit comes before the source has told of the samples that it lost. */
static enum unsampled_cause cause_at_exit(const struct exit_ring *exits, uint64_t count)
{
	const struct source *samples = exits->tally->samples;

	if (exits->ring.cpu >= 0 && samples->ops->has_overflowed &&
	    samples->ops->has_overflowed(samples, exits->ring.cpu))
		return UNSAMPLED_LOST;
	return usual_cause(exits->tally, exits->event, count);
}

static struct error *deliver_exit(struct ring *self, struct collector *collector)
{
	struct exit_ring *exits = container_of(self, struct exit_ring, ring.ring);
	struct reader *in = &exits->ring.next.body;
	struct event_total total = { .time = self->next_time,
				     .cpu = exits->ring.cpu,
				     .event = exits->event };

	if (exits->ring.next.type == PERF_RECORD_READ) {
		read_le32(in); /* the pid */
		total.tid = read_le32(in);
		total.count = read_le64(in);
		total.cause = cause_at_exit(exits, total.count);
		if (!in->overrun)
			TRY(collector_thread_total(collector, &total));
	}
	perf_ring_advance(&exits->ring);
	return NULL;
}

static struct error *read_totals(struct counting *counting, struct reading *totals)
{
	TRY(counting_read(counting));
	vec_for_each(site, &counting->sites) {
		for (uint32_t i = 0; i < counting->events->count; i++) {
			if (site->fds[i] < 0)
				continue;
			totals[i].value += site->recent[i].value;
			totals[i].counted_ns += site->recent[i].counted_ns;
			totals[i].possible_ns += site->recent[i].possible_ns;
		}
	}
	return NULL;
}

static struct error *read_all_totals(struct tally *tally)
{
	TRY(read_totals(&tally->counting, tally->totals));
	return read_totals(&tally->cpu_counting, tally->cpu_totals);
}

static bool is_counted_on_cpus(const struct tally *tally, uint32_t index)
{
	return tally->samples->sees_all_processes && event_is_hardware(event_of(tally, index));
}

static const struct reading *total_of(const struct tally *tally, uint32_t index)
{
	return &(is_counted_on_cpus(tally, index) ? tally->cpu_totals : tally->totals)[index];
}

static bool is_whole(uint64_t part_ns, uint64_t all_ns)
{
	return part_ns >= all_ns - all_ns / HIDDEN_PARTS_MIN;
}

/* The events that `ns` more would have brought, at the rate that the sampling counters saw. */
static uint64_t estimate(const struct tally *tally, uint32_t index, uint64_t ns)
{
	const struct inherited_count *seen = &tally->samples->inherited[index];
	enum event_kind kind = event_of(tally, index)->kind;

	if (kind == EVENT_TIMER)
		return ns;
	if (seen->running_ns)
		return (double)seen->count * ns / seen->running_ns;
	return kind == EVENT_CYCLES ? (double)tally->samples->cycles_per_second * ns / 1e9 : 0;
}

/* A failure to read will show again in tally_maintain(). */
static void take_reading(struct tally *tally)
{
	struct reading_ring *readings = &tally->readings;
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	error_free(read_all_totals(tally));
	for (uint32_t i = 0; i < tally->events.count; i++)
		readings->taken[i] = *total_of(tally, i);
	readings->time = clock_ns(CLOCK_MONOTONIC);
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	readings->next_due =
		readings->time + MAX(READING_INTERVAL_MIN, cpu_ns * READING_COST_PARTS);
}

static uint64_t peek_reading(struct ring *self)
{
	struct tally *tally = container_of(self, struct tally, readings.ring);
	const struct reading_ring *readings = &tally->readings;

	if (readings->time == readings->since && !tally->has_stopped &&
	    clock_ns(CLOCK_MONOTONIC) >= readings->next_due)
		take_reading(tally);
	return readings->time == readings->since ? RING_EMPTY : readings->time;
}

static struct error *deliver_reading(struct ring *self, struct collector *collector)
{
	struct tally *tally = container_of(self, struct tally, readings.ring);
	struct reading_ring *readings = &tally->readings;

	for (uint32_t i = 0; i < tally->events.count; i++) {
		struct event_reading reading = {
			.since = readings->since,
			.time = readings->time,
			.event = i,
			.count = readings->taken[i].value - readings->delivered[i].value,
			.ran_ns =
				readings->taken[i].possible_ns - readings->delivered[i].possible_ns,
			.is_of_cpus = is_counted_on_cpus(tally, i),
		};

		if (!tally->is_comparable[i])
			reading.count = estimate(tally, i, reading.ran_ns);
		TRY(collector_reading(collector, &reading));
		readings->delivered[i] = readings->taken[i];
	}
	readings->since = readings->time;
	return NULL;
}

static struct error *tally_start(struct source *source)
{
	struct tally *tally = tally_of(source);
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	tally->settled_at = tally->readings.since = tally->readings.time = now;
	target_usage_start(&tally->usage);
	counting_start(&tally->cpu_counting);
	if (tally->options->target != TARGET_COMMAND)
		counting_start(&tally->counting);
	TRY_ALLOC(vec_push(&source->rings, &tally->readings.ring));
	return NULL;
}

static struct error *tally_stop(struct source *source)
{
	struct tally *tally = tally_of(source);

	tally->has_stopped = true;
	counting_stop(&tally->counting);
	counting_stop(&tally->cpu_counting);
	take_reading(tally);
	return NULL;
}

static uint64_t time_behind(const struct tally *tally, uint32_t index, uint64_t possible_ns)
{
	uint64_t ran_ns = tally->samples->inherited[index].running_ns;

	if (!tally->has_stopped || !event_is_hardware(event_of(tally, index)))
		return 0;
	return is_whole(ran_ns + HIDDEN_NS_MIN, possible_ns) ? 0 : possible_ns - ran_ns;
}

/* A counter that a child inherits, and that finds the PMU full, stops without a sign. */
static uint64_t time_without_counter(const struct tally *tally, uint32_t index)
{
	const struct inherited_count *counts = tally->samples->inherited;
	uint64_t ran_ns = counts[index].running_ns, possible_ns = tally->totals[index].possible_ns;

	/* A dummy is not switched at quite the same moment, so the PMU's other events tell better.
	 */
	if (tally->samples->misses_thread_starts ||
	    (!tally->is_comparable[index] &&
	     ran_ns > possible_ns - possible_ns / DUMMY_ERROR_PARTS)) {
		possible_ns = ran_ns;
		for (uint32_t i = 0; i < tally->events.count; i++)
			if (event_is_hardware(event_of(tally, i)))
				possible_ns = MAX(possible_ns, counts[i].running_ns);
	}
	return time_behind(tally, index, possible_ns);
}

static void take_count(const struct tally *tally, struct event_total *total)
{
	bool is_of_cpus = is_counted_on_cpus(tally, total->event);
	const struct reading *reading = total_of(tally, total->event);

	total->count = reading->value;
	if (tally->is_comparable[total->event] && reading->possible_ns &&
	    is_whole(reading->counted_ns, reading->possible_ns))
		total->scope = is_of_cpus ? TOTAL_OF_CPUS : TOTAL_OF_TARGET;
}

/* Counters that the tasks inherit have counts of their own, where ours cannot serve. */
static struct error *take_inherited_count(const struct tally *tally, struct collector *collector,
					  struct event_total *total)
{
	const struct event *event = event_of(tally, total->event);
	const struct note_target to = { collector, total->time, NOTE_ANY, total->event };
	uint64_t missed_ns = time_without_counter(tally, total->event);
	uint64_t absent_ns =
		tally->samples->misses_thread_starts ?
			time_behind(tally, total->event, tally->totals[total->event].possible_ns) :
			missed_ns;
	/* Only the scheduler can say how a timer's count divides between the modes. */
	struct task_usage time = tally->usage.latest;
	uint64_t all_ns = task_usage_ns(time);

	if (total->scope == TOTAL_UNKNOWN)
		total->count = tally->samples->inherited[total->event].count +
			       estimate(tally, total->event, absent_ns);
	if (counts_as_sampled(tally, event)) {
		total->scope = TOTAL_OF_TARGET;
		total->user_count = all_ns ? (double)total->count * time.user_ns / all_ns : 0;
	} else if (event->kind == EVENT_TIMER && all_ns && tally->has_stopped) {
		total->is_of_one_mode = true;
		total->count = (double)total->count *
			       (event->user ? time.user_ns : time.kernel_ns) / all_ns;
		total->scope = TOTAL_OF_TARGET;
	}
	TRY(source_note(&to, NOTE_UNSAMPLED, missed_ns,
			"an event found no free hardware counter in some of the threads"));
	return source_gap(&to, UNSAMPLED_NO_COUNTER, estimate(tally, total->event, missed_ns), 0);
}

/* How long counters followed the target. Ours may have found no file descriptors. */
static uint64_t counted_ns(const struct tally *tally, uint32_t index)
{
	return tally->counting.sites.count ? tally->totals[index].possible_ns :
					     tally->samples->inherited[index].running_ns;
}

static bool is_of_switches(const struct event *event)
{
	return event->kind == EVENT_SOFTWARE &&
	       event->encodings[0].config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

/* The kernel takes a user's counters away from a program that this user may not read. */
static uint64_t hidden_ns(const struct tally *tally, const struct collector *collector,
			  uint32_t index)
{
	const struct event *event = event_of(tally, index);
	struct task_usage time = tally->usage.at_least;
	bool counts_exits = event->kind == EVENT_TIMER ?
				    event->kernel :
				    event->kind == EVENT_CYCLES && event->kernel &&
					    !tally->samples->is_user_only;
	uint64_t all_ns = time.user_ns + (counts_exits ? time.kernel_ns : 0);
	uint64_t seen_ns = counted_ns(tally, index) + tally->usage.held_ns;
	uint64_t seen_then_ns = tally->usage.counted_at_least_ns;

	if (tally->options->target != TARGET_COMMAND) {
		/* A process that has gone was last looked at a little earlier. */
		all_ns = seen_then_ns ? (double)all_ns * seen_ns / seen_then_ns : all_ns;
		all_ns = MAX(all_ns, seen_ns + collector_unwatched_ns(collector));
	}
	return !event->user || is_whole(seen_ns + HIDDEN_NS_MIN, all_ns) ? 0 : all_ns - seen_ns;
}

static void take_final_count(const struct tally *tally, const struct collector *collector,
			     struct event_total *total)
{
	const struct event *event = event_of(tally, total->event);
	uint64_t charged_ns = task_usage_ns(target_usage_of_command(&tally->usage));
	uint64_t held_ns = tally->usage.held_ns;

	/* A task's counter is gone before its last switch. */
	total->is_ceiling = total->scope == TOTAL_OF_TARGET && !total->is_of_one_mode &&
			    !event_is_hardware(event) && !is_of_switches(event);
	if (!total->is_ceiling || event->kind != EVENT_TIMER)
		return;
	total->stolen_ns = target_usage_stolen_ns(&tally->usage, total->count);
	total->count -= total->stolen_ns;
	if (total->count + held_ns >= charged_ns)
		return;
	/* A whole CPU's samples cover set-uid programs and the ends of exits; no counter does. */
	if (tally->samples->sees_all_processes)
		total->count = charged_ns - held_ns;
	else if (!hidden_ns(tally, collector, total->event))
		total->uncounted = charged_ns - held_ns - total->count;
}

/* What the scheduler has of a software event in both modes; 0 if that is unknown. */
static uint64_t charged_events(const struct tally *tally, const struct event *event)
{
	const struct task_usage *used = &tally->usage.latest;

	if (event->kind != EVENT_SOFTWARE || !event->kernel || !event->user)
		return 0;
	return is_of_switches(event) ? used->switches : used->minor_faults + used->major_faults;
}

/* Another program's rate says little, so the scheduler's total bounds this where there is one. */
static uint64_t hidden_events(const struct tally *tally, const struct collector *collector,
			      const struct event_total *total)
{
	uint64_t ns = hidden_ns(tally, collector, total->event);
	uint64_t by_rate = estimate(tally, total->event, ns);
	uint64_t all = charged_events(tally, event_of(tally, total->event));
	uint64_t lacking = all - MIN(all, total->count);
	uint64_t by_time = (double)lacking * ns / MAX(ns + counted_ns(tally, total->event), 1);

	return all ? MIN(MAX(by_rate, by_time), lacking) : by_rate;
}

static struct error *add_hidden_time(const struct tally *tally, struct collector *collector,
				     const struct event_total *total, uint64_t weight)
{
	uint64_t ns = hidden_ns(tally, collector, total->event);
	const struct event_gap gap = { .time = total->time,
				       .cpu = NOTE_ANY,
				       .event = total->event,
				       .cause = UNSAMPLED_UNWATCHABLE,
				       .weight = weight,
				       .ns = ns };
	const struct note_target to = { collector, total->time, NOTE_ANY, total->event };

	if (gap.weight || charged_events(tally, event_of(tally, total->event)))
		return collector_unwatched(collector, &gap);
	return source_note(&to, NOTE_UNSAMPLED, ns,
			   "no counter follows a set-uid or execute-only program; record as root");
}

/*
 * A user's counters lack all context switches, and the faults that the kernel takes, as in read().
 * The scheduler has them.
 */
static struct error *add_kernel_events(const struct tally *tally, struct collector *collector,
				       struct event_total *total, uint64_t hidden)
{
	const struct event *event = event_of(tally, total->event);
	const struct note_target to = { collector, total->time, NOTE_ANY, total->event };
	uint64_t all = charged_events(tally, event), ran_ns = counted_ns(tally, total->event);
	uint64_t charged_ns = task_usage_ns(tally->usage.latest);

	if (event->kind != EVENT_SOFTWARE || !event->kernel || !event->user ||
	    !tally->samples->is_user_only)
		return NULL;
	if (is_of_switches(event) && !all)
		return source_note(&to, NOTE_UNSAMPLED, tally->totals[total->event].possible_ns,
				   "context switches happen in kernel mode; record as root");

	uint64_t missed = all - MIN(all, total->count + hidden);

	if (all && charged_ns + HIDDEN_NS_MIN < ran_ns - ran_ns / UNCHARGED_PARTS)
		TRY(source_note(
			&to, NOTE_UNSAMPLED, ran_ns - charged_ns,
			"nobody waited for some of the processes, so their events in kernel mode are unknown; record as root"));
	total->count += missed;
	total->is_of_all_tasks = missed;
	return source_gap(&to, UNSAMPLED_KERNEL, missed, 0);
}

static struct error *tally_maintain(struct source *source, struct collector *collector)
{
	struct tally *tally = tally_of(source);
	uint64_t now = tally->has_stopped ? tally->readings.time : clock_ns(CLOCK_MONOTONIC);
	bool is_by_task = !tally->samples->sees_all_processes;
	/* Samples of whole CPUs stray either way from the count, so only the end can tell. */
	bool is_due =
		tally->has_stopped || (is_by_task && now >= tally->settled_at + SETTLE_INTERVAL);

	TRY(read_all_totals(tally));
	if (is_by_task)
		target_usage_update(&tally->usage, counted_ns(tally, 0));
	if (is_due)
		tally->settled_at = now;
	for (uint32_t i = 0; i < tally->events.count; i++) {
		struct event_total total = {
			.time = now,
			.cpu = NOTE_ANY,
			.event = i,
			.tid = tally->options->pid,
			.threads_will_tell = tally->exits.count && !tally->has_stopped,
			.is_for_gaps_alone = !is_due,
		};
		uint64_t hidden = 0;

		/* A thread's own row is better than an earlier one. */
		if (!is_due && tally->exits.count)
			continue;
		take_count(tally, &total);
		if (is_by_task)
			TRY(take_inherited_count(tally, collector, &total));
		if (tally->has_stopped) {
			take_final_count(tally, collector, &total);
			hidden = is_by_task ? hidden_events(tally, collector, &total) : 0;
			TRY(add_kernel_events(tally, collector, &total, hidden));
		}
		total.cause = usual_cause(tally, i, total.count);
		TRY(collector_total(collector, &total));
		if (tally->has_stopped && is_by_task)
			TRY(add_hidden_time(tally, collector, &total, hidden));
	}
	return NULL;
}

static void tally_destroy(struct source *source)
{
	struct tally *tally = tally_of(source);

	counting_close(&tally->counting);
	counting_close(&tally->cpu_counting);
	target_usage_free(&tally->usage);
	for (uint32_t i = 0; i < EVENTS_MAX; i++)
		close_auto(&tally->anchors[i]);
	vec_for_each(exits, &tally->exits)
		perf_ring_close(&exits->ring);
	vec_free(&tally->exits);
	vec_free(&source->rings);
	vec_free(&source->wake_fds);
	free(tally);
}

static const struct source_ops tally_ops = {
	.name = "tally",
	.start = tally_start,
	.stop = tally_stop,
	.maintain = tally_maintain,
	.destroy = tally_destroy,
};

/* The sampling counters come first, and the kernel would rotate ours through what is left. */
static bool has_spare_counters(const struct recording_options *options)
{
	const struct machine *machine = options->machine;
	uint32_t needed = 0;

	for (uint32_t i = 0; i < options->events->count; i++)
		needed += event_is_hardware(&options->events->events[i]);
	for (uint32_t type = 0; needed > 1 && type < machine->core_type_count; type++)
		if (machine->core_types[type].has_pmu) {
			struct counter_budget budget = counters_of(machine, type);

			if (2 * needed > budget.general + 1)
				return false;
		}
	return true;
}

/* It still times the tasks. */
static void make_dummy(struct event *event)
{
	for (uint32_t type = 0; type < CORE_TYPES_MAX; type++) {
		event->encodings[type].type = PERF_TYPE_SOFTWARE;
		event->encodings[type].config = PERF_COUNT_SW_DUMMY;
	}
}

/* Returns false if the PMU has no second way to count it. */
static bool encode_for_other_counter(struct event *event)
{
	for (struct event_encoding *code = event->encodings;
	     code < event->encodings + CORE_TYPES_MAX; code++) {
		if (code->takes_only_cycle_counter && !code->has_cycles_event)
			return false;
		if (code->takes_only_cycle_counter)
			code->config = ARMV7_CYCLES_EVENT;
	}
	return true;
}

/* Returns whether there are any to count on whole CPUs. */
static bool choose_events(struct tally *tally)
{
	/* Only a throttle stops the PMU's sampling counters from being totals themselves. */
	bool wants_pmu = tally->samples->can_be_throttled && has_spare_counters(tally->options);
	bool has_cpu_events = false;

	tally->events = tally->cpu_events = *tally->options->events;
	for (uint32_t i = 0; i < tally->events.count; i++) {
		struct event *event = &tally->events.events[i],
			     *of_cpus = &tally->cpu_events.events[i];
		bool is_hardware = event_is_hardware(event);

		tally->is_comparable[i] =
			counts_as_sampled(tally, event) &&
			(!is_hardware || (wants_pmu && encode_for_other_counter(event)));

		bool is_of_cpus = tally->is_comparable[i] && is_hardware &&
				  tally->samples->sees_all_processes;

		*of_cpus = *event;
		if (!is_of_cpus)
			memset(of_cpus->encodings, 0, sizeof(of_cpus->encodings));
		if (is_of_cpus || !tally->is_comparable[i])
			make_dummy(event);
		has_cpu_events |= is_of_cpus;
	}
	return has_cpu_events;
}

static struct error *count_cpus(struct tally *tally)
{
	const struct machine *machine = tally->options->machine;

	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++)
		if (machine->cpus[cpu].online)
			TRY(counting_add_cpu(&tally->cpu_counting, cpu));
	return NULL;
}

/* Any counter that it has would cost each of the target's switches and forks. */
static bool needs_task_counters(const struct tally *tally)
{
	for (uint32_t i = 0; i < tally->events.count; i++)
		if (tally->is_comparable[i] && !event_is_hardware(event_of(tally, i)))
			return true;
	return !tally->samples->sees_all_processes;
}

/*
 * At a switch the kernel swaps the counters of two tasks that have the same, so a child would take
 * its parent's unfinished period with it when it ends. An event that is not inherited prevents it.
 */
static void anchor_counters(struct tally *tally, uint32_t index)
{
	const struct event *event = event_of(tally, index);
	/* Before Linux 6.2, the PMU's events are swapped apart from the kernel's own. */
	const struct perf_event_attr attr = { .type = event->encodings[0].type,
					      .config = event->encodings[0].config,
					      .disabled = 1,
					      .exclude_kernel = tally->samples->is_user_only };

	tally->anchors[index] = perf_open(&attr, tally->options->pid, -1, -1);
}

/* A ring for each counter: a thread writes from whichever CPU it ends on, under that counter's
 * lock. */
static struct error *listen_for_exits(struct tally *tally)
{
	struct perf_ring_size size = { perf_ring_fit(tally->options, RING_FOR_EXTRA, RING_SIZE),
				       0 };

	for (uint32_t rings = 1; rings < tally->events.count; rings *= 2)
		size.bytes /= 2;
	TRY_ALLOC(vec_resize(&tally->exits, tally->counting.sites.count * tally->events.count));

	struct exit_ring *exits = tally->exits.items;

	vec_for_each(site, &tally->counting.sites) {
		for (uint32_t i = 0; i < tally->events.count; i++, exits++) {
			if (!tally->is_comparable[i] || site->fds[i] < 0)
				continue;
			*exits = (struct exit_ring){ .ring.ring.deliver = deliver_exit,
						     .tally = tally,
						     .event = i };
			TRY(perf_ring_open(&exits->ring, site->cpu, size, &tally->layout,
					   &tally->source));
			if (ioctl(site->fds[i], PERF_EVENT_IOC_SET_OUTPUT, exits->ring.fd))
				return error_os(errno, "cannot hear of the threads that end");
		}
	}
	return NULL;
}

static struct error *count_tasks(struct tally *tally)
{
	const struct recording_options *options = tally->options;
	bool is_by_task = !tally->samples->sees_all_processes;
	/* Older kernels let threads write to a ring at once, or from 5.13 on write nothing. */
	bool by_thread =
		options->target == TARGET_COMMAND && is_by_task && kernel_is_at_least("6.18");

	for (uint32_t i = 0; is_by_task && i < tally->events.count; i++)
		anchor_counters(tally, i);
	if (options->target != TARGET_COMMAND)
		return counting_add_process(&tally->counting, options->pid);
	TRY(counting_add_thread(&tally->counting, options->pid,
				COUNT_CHILDREN | COUNT_FROM_EXEC |
					(by_thread ? COUNT_EACH_THREAD : 0)));
	/* What is not told by thread is part of the total. */
	if (by_thread)
		error_free(listen_for_exits(tally));
	return NULL;
}

static void close_after_failure(struct counting *counting, struct error *err)
{
	if (err)
		counting_close(counting);
	error_free(err);
}

struct error *tally_open(const struct recording_options *options, const struct source *samples,
			 struct source **out)
{
	struct tally *tally = malloc(sizeof(*tally));

	TRY_ALLOC(tally);
	*tally = (struct tally){
		.source.ops = &tally_ops,
		.options = options,
		.samples = samples,
		.counting = { .machine = options->machine, .events = &tally->events },
		.cpu_counting = { .machine = options->machine, .events = &tally->cpu_events },
		.layout = { .sample_type = PERF_SAMPLE_TIME, .sample_id_all = true },
		.readings.ring = { .peek = peek_reading, .deliver = deliver_reading },
	};
	target_usage_init(&tally->usage, options);
	memset(tally->anchors, -1, sizeof(tally->anchors));
	if (choose_events(tally))
		close_after_failure(&tally->cpu_counting, count_cpus(tally));
	if (needs_task_counters(tally))
		close_after_failure(&tally->counting, count_tasks(tally));
	*out = &tally->source;
	return NULL;
}
