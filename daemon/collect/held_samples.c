// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/held_samples.h"

#include "daemon/collect/task_ids.h"

/* A sample joins a run this long after its start at most, since it may have repeats. */
#define IDLE_JOIN_US (SESSION_MERGED_US_MAX - IDLE_REPEATS_NS / NSEC_PER_USEC)

struct error *held_samples_init(struct held_samples *held, struct output *output,
				struct tasks *tasks, struct recording_totals *totals)
{
	const struct recording_options *options = tasks->binaries.options;
	uint32_t cpus = options->machine->cpu_count;

	*held = (struct held_samples){ .output = output,
				       .tasks = tasks,
				       .totals = totals,
				       .event_count = options->events->count };
	TRY_ALLOC(vec_resize(&held->idle_runs, cpus * held->event_count));
	TRY_ALLOC(vec_resize(&held->is_idle, cpus));
	return NULL;
}

void held_samples_free(struct held_samples *held)
{
	vec_for_each(early, &held->early)
		thread_release(held->tasks, early->thread);
	vec_free(&held->early);
	vec_free(&held->idle_runs);
	vec_free(&held->is_idle);
}

struct error *held_samples_write_early(struct held_samples *held, uint32_t pid)
{
	struct error *err = NULL;
	size_t kept = 0;

	vec_for_each(early, &held->early) {
		if (err || (pid && early->thread->process->pid != pid)) {
			held->early.items[kept++] = *early;
			continue;
		}
		early->sample.thread = thread_output_id(early->thread, held->output);
		err = session_writer_sample(held->output->writer, &early->sample);
		thread_release(held->tasks, early->thread);
	}
	held->early.count = kept;
	return err;
}

static struct error *end_idle_run(struct held_samples *held, struct session_sample *run)
{
	struct error *err = run->weight ? session_writer_sample(held->output->writer, run) : NULL;

	run->weight = 0;
	return err;
}

static struct session_sample *idle_run(struct held_samples *held, uint32_t cpu, uint32_t event)
{
	return &held->idle_runs.items[cpu * held->event_count + event];
}

static struct error *end_idle_runs(struct held_samples *held, uint32_t cpu)
{
	held->is_idle.items[cpu] = false;
	for (uint32_t event = 0; event < held->event_count; event++)
		TRY(end_idle_run(held, idle_run(held, cpu, event)));
	return NULL;
}

static struct error *add_idle_sample(struct held_samples *held, const struct session_sample *sample)
{
	struct session_sample *run = idle_run(held, sample->cpu, sample->event);

	held->is_idle.items[sample->cpu] = true;
	if (run->weight && run->frame == sample->frame && run->callers == sample->callers &&
	    run->flags == sample->flags && run->turn == sample->turn &&
	    sample->time_us - run->time_us < IDLE_JOIN_US) {
		run->weight += sample->weight;
		run->raw_count += sample->raw_count;
		return NULL;
	}
	TRY(end_idle_run(held, run));
	*run = *sample;
	return NULL;
}

static struct error *add_or_hold(struct held_samples *held, struct thread *thread,
				 struct session_sample *sample)
{
	const struct process *process = thread->process;

	if (unlikely(process->is_in_exec && !process->program.source)) {
		TRY_ALLOC(vec_push(&held->early, (struct early_sample){ thread, *sample }));
		thread->references++;
		return NULL;
	}
	sample->thread = thread_output_id(thread, held->output);
	if (process->kind == PROCESS_IDLE)
		return add_idle_sample(held, sample);
	if (held->is_idle.items[sample->cpu])
		TRY(end_idle_runs(held, sample->cpu));
	return session_writer_sample(held->output->writer, sample);
}

struct error *held_samples_add(struct held_samples *held, struct thread *thread,
			       const struct raw_sample *raw, struct session_sample *sample)
{
	for (size_t i = 0; take_weight(sample, raw, i); i++)
		TRY(likely(thread) ? add_or_hold(held, thread, sample) :
				     session_writer_sample(held->output->writer, sample));
	if (stack_is_truncated(sample->stack_end))
		held->totals->truncated += sample->raw_count;
	return NULL;
}

struct error *held_samples_write_all(struct held_samples *held)
{
	for (uint32_t cpu = 0; cpu < held->is_idle.count; cpu++)
		TRY(end_idle_runs(held, cpu));
	return held_samples_write_early(held, 0);
}
