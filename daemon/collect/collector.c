// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/lifecycle.h"
#include "daemon/collect/stacks.h"
#include "daemon/collect/tasks.h"
#include "daemon/collect/waits.h"
#include "lib/base/text.h"

/* An idle CPU repeats one sample. Runs of it are stored as one, of at most this length. */
#define IDLE_RUN_US 250000

/* A sample of an exec that has not yet mapped its program, to which it will be charged. */
struct early_sample {
	struct thread *thread;
	struct session_sample sample;
};

struct collector {
	const struct recording_options *options;
	const struct session_run *run;
	struct output output;
	struct tasks tasks;
	struct kernel_code kernel;
	struct stacks stacks;
	struct waits waits;
	VEC(struct early_sample) early;
	VEC(struct session_sample) idle_runs; /* by CPU and event; none where the weight is 0 */
	VEC(bool) is_idle;		      /* by CPU: it may have a run */
	struct recording_totals totals;
	uint64_t busy_samples, filtered;
	bool told_of_hidden_kernel;
};

static uint64_t session_time(const struct collector *collector, uint64_t time)
{
	int64_t elapsed = time - collector->run->zero_monotonic_ns;

	return time && elapsed > 0 ? ns_to_us(elapsed) : 0;
}

struct error *collector_note(struct collector *collector, uint64_t time, struct session_note note)
{
	/* The event behind the waits' stacks is not the session's; a wait without one says so. */
	if (note.event == (int32_t)collector->run->event_count && note.kind != NOTE_WARNING)
		return NULL;
	if (note.event == (int32_t)collector->run->event_count)
		note.event = NOTE_ANY;
	note.time_us = session_time(collector, time);
	if (note.kind == NOTE_LOST)
		collector->totals.lost += note.value;
	collector->totals.stretched |= note.kind == NOTE_STRETCHED;
	return session_writer_note(collector->output.writer, &note);
}

struct error *collector_note_now(struct collector *collector, enum session_note_kind kind,
				 uint64_t value, const char *text)
{
	const struct offline_machine *offline = collector->options->offline;
	struct session_note note = {
		.kind = kind,
		.cpu = NOTE_ANY,
		.event = NOTE_ANY,
		.value = value,
		.text = text,
	};

	return collector_note(collector, offline ? offline->now : clock_ns(CLOCK_MONOTONIC), note);
}

static void warn_of_change(struct binaries *binaries, const char *path)
{
	struct collector *collector = container_of(binaries, struct collector, tasks.binaries);
	AUTO(free)
	char *text = text_printf(
		"%s was overwritten during the recording; some of its samples have no name", path);

	/* A failure to write will show again at the next flush. */
	if (text)
		error_free(collector_note_now(collector, NOTE_WARNING, 0, text));
}

static uint32_t process_id(struct collector *collector, struct process *process)
{
	struct output *output = &collector->output;

	if (process->id.segment != output->segment) {
		struct binary *program = process_program(process);
		struct session_process described = {
			.pid = process->pid,
			.kind = process->kind,
			.executable = program ? recorded_image_id(&program->recorded, output) : 0,
			.birth_us = session_time(collector, process->birth),
			.name = process->name,
		};

		process->id.id = session_writer_process(output->writer, &described);
		process->id.segment = output->segment;
	}
	return process->id.id;
}

static uint32_t thread_id(struct collector *collector, struct thread *thread)
{
	struct output *output = &collector->output;
	uint32_t process = process_id(collector, thread->process);

	if (thread->id.segment != output->segment || thread->process_id != process) {
		struct session_thread described = {
			.process = process,
			.tid = thread->tid,
			.birth_us = session_time(collector, thread->birth),
			.name = thread->name,
		};

		thread->process_id = process;
		thread->id.id = session_writer_thread(output->writer, &described);
		thread->id.segment = output->segment;
	}
	return thread->id.id;
}

static uint32_t recorded_thread_id(struct waits *waits, uint32_t tid)
{
	struct collector *collector = container_of(waits, struct collector, waits);
	struct thread *thread = u64_map_get_pointer(&collector->tasks.threads, tid);

	return thread ? thread_id(collector, thread) : 0;
}

struct error *collector_create(const struct recording_options *options, uint32_t only_pid,
			       struct collector **out)
{
	AUTO(collector_destroy) struct collector *collector = calloc(1, sizeof(*collector));
	uint32_t cpus = options->machine->cpu_count;

	TRY_ALLOC(collector);
	collector->options = options;
	collector->output.segment = 1;
	collector->tasks.only_pid = only_pid;
	collector->tasks.binaries =
		(struct binaries){ .options = options, .round = 1, .on_change = warn_of_change };
	TRY(tasks_init(&collector->tasks));
	TRY(kernel_code_init(&collector->kernel, options, ""));
	TRY(stacks_init(&collector->stacks, &collector->output, &collector->kernel, options));
	TRY(waits_init(&collector->waits, &collector->output, options));
	collector->waits.recorded_id = recorded_thread_id;
	TRY_ALLOC(vec_resize(&collector->idle_runs, cpus * options->events->count));
	TRY_ALLOC(vec_resize(&collector->is_idle, cpus));
	*out = TAKE(collector);
	return NULL;
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	vec_free(&collector->early);
	vec_free(&collector->idle_runs);
	vec_free(&collector->is_idle);
	waits_free(&collector->waits);
	stacks_free(&collector->stacks);
	kernel_code_free(&collector->kernel);
	tasks_free(&collector->tasks);
	session_writer_destroy(collector->output.writer);
	free(collector);
}

struct error *collector_open_session(struct collector *collector, struct session_run *run)
{
	collector->run = run;
	return session_writer_create(&collector->options->session, run, &collector->output.writer);
}

struct error *collector_scan(struct collector *collector, uint32_t pid)
{
	return tasks_scan(&collector->tasks, pid);
}

/* Writes the early samples of `pid`, or of all if it is 0, before their thread changes or goes. */
static struct error *write_early_samples(struct collector *collector, uint32_t pid)
{
	size_t kept = 0;

	vec_for_each(early, &collector->early) {
		if (pid && early->thread->process->pid != pid) {
			collector->early.items[kept++] = *early;
			continue;
		}
		early->sample.thread = thread_id(collector, early->thread);
		TRY(session_writer_sample(collector->output.writer, &early->sample));
	}
	collector->early.count = kept;
	return NULL;
}

static struct error *end_idle_run(struct collector *collector, struct session_sample *run)
{
	struct error *err =
		run->weight ? session_writer_sample(collector->output.writer, run) : NULL;

	run->weight = 0;
	return err;
}

static struct session_sample *idle_run(struct collector *collector, uint32_t cpu, uint32_t event)
{
	return &collector->idle_runs.items[cpu * collector->run->event_count + event];
}

static struct error *end_idle_runs(struct collector *collector, uint32_t cpu)
{
	collector->is_idle.items[cpu] = false;
	for (uint32_t event = 0; event < collector->run->event_count; event++)
		TRY(end_idle_run(collector, idle_run(collector, cpu, event)));
	return NULL;
}

static struct error *add_idle_sample(struct collector *collector,
				     const struct session_sample *sample)
{
	struct session_sample *run = idle_run(collector, sample->cpu, sample->event);

	collector->is_idle.items[sample->cpu] = true;
	if (run->weight && run->frame == sample->frame && run->callers == sample->callers &&
	    run->flags == sample->flags && sample->time_us - run->time_us < IDLE_RUN_US) {
		run->weight += sample->weight;
		run->raw_count++;
		return NULL;
	}
	TRY(end_idle_run(collector, run));
	*run = *sample;
	return NULL;
}

static struct error *add_sample(struct collector *collector, struct thread *thread,
				struct session_sample *sample)
{
	const struct process *process = thread->process;

	if (unlikely(process->is_in_exec && !process->program.source)) {
		TRY_ALLOC(vec_push(&collector->early, (struct early_sample){ thread, *sample }));
		return NULL;
	}
	sample->thread = thread_id(collector, thread);
	if (process->kind == PROCESS_IDLE)
		return add_idle_sample(collector, sample);
	if (collector->is_idle.items[sample->cpu])
		TRY(end_idle_runs(collector, sample->cpu));
	return session_writer_sample(collector->output.writer, sample);
}

static struct error *write_held_samples(struct collector *collector)
{
	for (uint32_t cpu = 0; cpu < collector->is_idle.count; cpu++)
		TRY(end_idle_runs(collector, cpu));
	TRY_ALLOC(!collector->output.out_of_memory);
	return write_early_samples(collector, 0);
}

static struct error *next_segment(struct collector *collector)
{
	TRY(collector_flush(collector, false));
	collector->output.segment++;
	collector->told_of_hidden_kernel = false;
	binaries_forget_frames(&collector->tasks.binaries);
	return session_writer_next_segment(collector->output.writer);
}

static bool passes_image_filter(const struct collector *collector, struct process *process,
				const struct raw_sample *raw)
{
	const struct recording_options *options = collector->options;

	if (likely(!options->image_count))
		return true;

	const struct binary *program = process_program(process);

	if (program && program->is_wanted)
		return true;
	if (raw->kernel_depth)
		return options->vmlinux && image_filter_passes(options, options->vmlinux);

	const struct code_region *region =
		raw->user ? process->space.find(&process->space, raw->user->pc) : NULL;

	return region && mapping_of(region)->binary->is_wanted;
}

static struct error *tell_of_hidden_kernel(struct collector *collector)
{
	collector->told_of_hidden_kernel = true;
	if (collector->options->offline || kernel_code_has_names(&collector->kernel))
		return NULL;
	return collector_note_now(
		collector, NOTE_WARNING, 0,
		"kernel samples have no names, since /proc/kallsyms gave no addresses; record as root with kernel.kptr_restrict below 2, on a kernel with CONFIG_KALLSYMS");
}

static bool is_wait_stack(const struct collector *collector, const struct raw_sample *raw)
{
	return collector->options->off_cpu_count && raw->weight_count &&
	       raw->weights->event == collector->run->event_count;
}

static struct error *keep_wait_stack(struct collector *collector, struct thread *thread,
				     const struct raw_sample *raw)
{
	struct session_sample sample = { 0 };
	struct runner *runner;

	collector->filtered++;
	collector->busy_samples++;
	if (!thread || !thread->tid)
		return NULL;
	TRY(waits_find(&collector->waits, raw->pid, raw->tid, &runner));
	if (!waits_are_wanted(&collector->waits, runner))
		return NULL;
	if (session_writer_is_full(collector->output.writer))
		TRY(next_segment(collector));
	TRY(stacks_record(&collector->stacks, thread->process, raw, &sample));
	runner->stack_segment = collector->output.segment;
	runner->frame = sample.frame;
	runner->callers = sample.callers;
	runner->stack_end = sample.stack_end;
	return NULL;
}

struct error *collector_sample(struct collector *collector, const struct raw_sample *raw)
{
	struct thread *thread;

	if (unlikely(raw->cpu >= collector->run->cpu_count))
		return error_new("a sample is from CPU %u, which this machine does not have",
				 raw->cpu);
	if (unlikely(collector->early.count && tasks_id_was_reused(&collector->tasks, raw)))
		TRY(write_early_samples(collector, 0));
	TRY(tasks_find_sampled(&collector->tasks, raw, &thread));
	if (unlikely(is_wait_stack(collector, raw)))
		return keep_wait_stack(collector, thread, raw);
	if (!thread || !raw->weight_count ||
	    !passes_image_filter(collector, thread->process, raw)) {
		collector->filtered++;
		return NULL;
	}
	if (unlikely(session_writer_is_full(collector->output.writer)))
		TRY(next_segment(collector));
	if (unlikely(raw->kernel_depth && !collector->told_of_hidden_kernel))
		TRY(tell_of_hidden_kernel(collector));

	struct session_sample sample = {
		.time_us = session_time(collector, raw->time),
		.raw_count = 1,
		.cpu = raw->cpu,
		.flags = raw->at_tick ? SAMPLE_AT_TICK : 0,
	};

	TRY(stacks_record(&collector->stacks, thread->process, raw, &sample));
	for (size_t i = 0; i < raw->weight_count; i++) {
		if (unlikely(raw->weights[i].event >= collector->run->event_count))
			return error_new("a sample is of an event that was not asked for");
		sample.event = raw->weights[i].event;
		sample.weight = raw->weights[i].weight;
		TRY(add_sample(collector, thread, &sample));
		sample.flags |= SAMPLE_SAME_TICK;
	}
	collector->busy_samples += thread->process->kind != PROCESS_IDLE;
	collector->totals.kept++;
	collector->totals.kernel += raw->kernel_depth > 0;
	collector->totals.truncated += stack_is_truncated(sample.stack_end);
	collector->totals.at_ticks |= raw->at_tick;
	return NULL;
}

struct error *collector_switch(struct collector *collector, const struct raw_switch *change)
{
	int64_t zero_ns = collector->run->zero_monotonic_ns;
	struct runner *runner;

	/* A thread's last switch comes after it has given up its id. */
	if (change->tid == UINT32_MAX)
		return NULL;
	TRY(waits_find(&collector->waits, change->pid, change->tid, &runner));
	if (change->flags & SWITCH_IN) {
		TRY(waits_switch_in(&collector->waits, runner, change, zero_ns));
		return session_writer_is_full(collector->output.writer) ? next_segment(collector) :
									  NULL;
	}

	struct thread *thread = u64_map_get_pointer(&collector->tasks.threads, change->tid);
	bool is_wanted =
		thread && !thread->last_seen_dead && waits_are_wanted(&collector->waits, runner);

	return waits_switch_out(&collector->waits, runner,
				is_wanted ? thread_id(collector, thread) : 0, change, zero_ns);
}

struct error *collector_wakeup(struct collector *collector, uint64_t time, uint32_t tid,
			       uint32_t waker_pid, uint32_t waker_tid)
{
	return waits_wakeup(&collector->waits, time, tid, waker_pid,
			    waker_tid == UINT32_MAX ? 0 : waker_tid);
}

struct error *collector_missed_switches(struct collector *collector, uint64_t time)
{
	return waits_abandon(&collector->waits, session_time(collector, time));
}

struct error *collector_mapping(struct collector *collector, const struct raw_mapping *mapping)
{
	TRY(tasks_map(&collector->tasks, mapping));
	return mapping->path[0] == '/' && mapping->path[1] != '/' ?
		       write_early_samples(collector, mapping->pid) :
		       NULL;
}

struct error *collector_fork(struct collector *collector, uint64_t time, uint32_t pid, uint32_t tid,
			     uint32_t parent_pid, uint32_t parent_tid)
{
	TRY(write_early_samples(collector, tid));
	TRY(waits_fork(&collector->waits, pid, tid, parent_tid));
	return tasks_fork(&collector->tasks, time, pid, tid, parent_pid, parent_tid);
}

struct error *collector_name(struct collector *collector, uint64_t time, uint32_t pid, uint32_t tid,
			     const char *name, bool is_exec)
{
	TRY(write_early_samples(collector, pid));
	TRY(waits_rename(&collector->waits, pid, tid, name));
	if (is_exec)
		return tasks_exec(&collector->tasks, time, pid, name);
	if (collector->options->offline && pid) {
		TRY(write_early_samples(collector, 0));
		TRY(tasks_introduce(&collector->tasks, pid, tid, name));
	}
	tasks_rename(&collector->tasks, tid, name);
	return NULL;
}

struct error *collector_exit(struct collector *collector, uint64_t time, uint32_t pid UNUSED,
			     uint32_t tid)
{
	tasks_exit(&collector->tasks, time, tid);
	waits_exit(&collector->waits, time, tid);
	return NULL;
}

void collector_distrust_processes(struct collector *collector)
{
	collector->tasks.trust++;
}

void collector_kernel_changed(struct collector *collector)
{
	collector->kernel.is_stale = true;
}

void collector_begin_round(struct collector *collector)
{
	binaries_begin_round(&collector->tasks.binaries);
}

struct error *collector_tidy(struct collector *collector, uint64_t time)
{
	TRY(write_early_samples(collector, 0));
	binaries_write_late_names(&collector->tasks.binaries, &collector->output);
	kernel_code_forget_before(&collector->kernel, time);
	TRY(waits_forget_dead(&collector->waits, time));
	TRY(tasks_forget_dead(&collector->tasks, time));
	tasks_release_unmapped(&collector->tasks);
	binaries_close_unused(&collector->tasks.binaries, time);
	return NULL;
}

void collector_close_unused_files(struct collector *collector)
{
	binaries_close_unused(&collector->tasks.binaries, UINT64_MAX);
}

struct error *collector_flush(struct collector *collector, bool sync)
{
	TRY(write_held_samples(collector));
	binaries_write_late_names(&collector->tasks.binaries, &collector->output);
	if (collector->filtered)
		TRY(collector_note_now(collector, NOTE_FILTERED, collector->filtered, NULL));
	collector->filtered = 0;
	return session_writer_flush(collector->output.writer, sync);
}

const struct recording_totals *collector_totals(const struct collector *collector)
{
	return &collector->totals;
}

uint64_t collector_busy_samples(const struct collector *collector)
{
	return collector->busy_samples;
}
