// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_threads.h"

#include <errno.h>
#include <sys/resource.h>

#include "daemon/source/copy_hazards.h"
#include "daemon/source/perf_counters.h"
#include "lib/base/text.h"

/* So much work may be done at once, as for a process that has hundreds of threads already. */
#define BURST_NS (250 * NSEC_PER_MSEC)
/* A thread that ends sooner is not worth a whole set of events that take turns. */
#define AGE_FOR_TURNS_MS 8
#define EXEC_CHECK_MS 1

enum thread_state {
	THREAD_NEEDS_COUNTERS,
	THREAD_HAS_COUNTERS,
	THREAD_IN_EXEC,	     /* no record tells when that is over */
	THREAD_OUT_OF_REACH, /* it has no stack yet, is ending, or is closed to this user */
};

struct followed_thread {
	uint32_t pid, tid;
	enum thread_state state;
	uint64_t served_from;
};

struct perf_threads {
	struct perf_sampler *sampler;
	VEC(struct followed_thread) all; /* oldest first, since those are the likeliest to last */
	uint64_t paid_until, next_look_at_execs;
	uint32_t cramped_pid; /* the first whose stack left no room for a useful copy */
	bool lacked_descriptors, told_of_cramped_stack, told_of_descriptors;
};

struct error *perf_threads_create(struct perf_sampler *sampler, struct perf_threads **out)
{
	TRY_ALLOC(*out = malloc(sizeof(**out)));
	**out = (struct perf_threads){ .sampler = sampler };
	return NULL;
}

void perf_threads_destroy(struct perf_threads *threads)
{
	if (threads)
		vec_free(&threads->all);
	free(threads);
}

/* Either may be 0, which no task has. */
static void remove_matching(struct perf_threads *threads, uint32_t pid, uint32_t tid)
{
	vec_for_each(thread, &threads->all)
		if (thread->pid == pid || thread->tid == tid)
			for_each_cpu(cpu, threads->sampler)
				perf_counters_retire(cpu, thread->tid, false);
	vec_keep(thread, &threads->all, thread->pid != pid && thread->tid != tid);
}

void perf_threads_remove(struct perf_threads *threads, uint32_t tid)
{
	remove_matching(threads, 0, tid);
}

struct error *perf_threads_add(struct perf_threads *threads, uint32_t pid, uint32_t tid)
{
	const struct recording_options *options = threads->sampler->options;
	struct followed_thread thread = { pid, tid, .state = THREAD_NEEDS_COUNTERS };

	if (options->events->has_turns && tid != (uint32_t)options->pid)
		thread.served_from = clock_ns(CLOCK_MONOTONIC) + AGE_FOR_TURNS_MS * NSEC_PER_MSEC;
	/* /proc may have shown it before its record came. */
	perf_threads_remove(threads, tid);
	TRY_ALLOC(vec_push(&threads->all, thread));
	return NULL;
}

struct error *perf_threads_add_process(struct perf_threads *threads, uint32_t pid)
{
	CLEANUP(vec_free) id_list tids = {};

	remove_matching(threads, pid, 0);
	TRY(procfs_list(pid, &tids));
	vec_for_each(tid, &tids)
		TRY(perf_threads_add(threads, pid, *tid));
	return NULL;
}

static struct error *add_descendants(struct u64_map *family)
{
	CLEANUP(vec_free) id_list pids = {};
	struct task_stat stat;

	TRY(procfs_list(0, &pids));
	/* A child has the lower id once the ids have wrapped. */
	for (uint32_t known = 0; known != family->count;) {
		known = family->count;
		vec_for_each(pid, &pids)
			if (!u64_map_get(family, *pid) && procfs_read_stat(*pid, *pid, &stat) &&
			    u64_map_get(family, stat.parent_pid))
				TRY_ALLOC(u64_map_set(family, *pid, true));
	}
	return NULL;
}

struct error *perf_threads_find_again(struct perf_threads *threads)
{
	CLEANUP(u64_map_free) struct u64_map family = {};

	TRY_ALLOC(u64_map_set(&family, threads->sampler->options->pid, true));
	vec_for_each(thread, &threads->all)
		TRY_ALLOC(u64_map_set(&family, thread->pid, true));
	TRY(add_descendants(&family));
	u64_map_for_each(entry, &family)
		TRY(perf_threads_add_process(threads, entry->key));
	return NULL;
}

void perf_threads_renew(struct perf_threads *threads)
{
	vec_for_each(thread, &threads->all)
		thread->state = THREAD_NEEDS_COUNTERS;
}

void perf_threads_retry(struct perf_threads *threads, uint32_t pid)
{
	vec_for_each(thread, &threads->all)
		if (thread->pid == pid && thread->state >= THREAD_IN_EXEC)
			thread->state = THREAD_NEEDS_COUNTERS;
}

/* Half are left to the other sources, and to the collector's binaries and segments. */
static bool has_descriptors_for(const struct perf_threads *threads, size_t count)
{
	const struct recording_options *options = threads->sampler->options;
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	return (uint64_t)count * options->machine->cpu_count * options->events->count <=
	       files.rlim_cur / 2;
}

static bool find_copy_size(const struct perf_sampler *sampler, struct followed_thread *thread,
			   uint32_t *size)
{
	struct process_start start;

	if (!procfs_read_start(thread->pid, &start) || !start.first_sp)
		return false;
	if (start.is_in_exec) {
		thread->state = THREAD_IN_EXEC;
		return false;
	}
	*size = MIN(sampler->stack_size,
		    sampler->avoids_high_stacks ? largest_safe_copy(start.first_sp) : UINT32_MAX);
	return true;
}

static struct error *open_counters(struct perf_sampler *sampler, uint32_t tid, uint32_t copy_size)
{
	for_each_cpu(cpu, sampler)
		if (cpu->ring.header)
			TRY(perf_counters_open_for_thread(cpu, tid, copy_size));
	return NULL;
}

/* The tally counts what such a thread does. */
static bool is_out_of_reach(const struct error *err)
{
	return err->os_code == ESRCH || err->os_code == EACCES || err->os_code == EPERM ||
	       err->os_code == EMFILE;
}

/*
 * The second look is what makes this safe. An exec before the counters were opened shows in it, and
 * one after that removes them.
 */
static struct error *serve(struct perf_threads *threads, struct followed_thread *thread)
{
	struct perf_sampler *sampler = threads->sampler;
	uint32_t size, size_now;

	thread->state = THREAD_OUT_OF_REACH;
	if (!find_copy_size(sampler, thread, &size))
		return NULL;

	AUTO(error_free) struct error *err = open_counters(sampler, thread->tid, size);

	if (err || !find_copy_size(sampler, thread, &size_now) || size_now < size) {
		for_each_cpu(cpu, sampler)
			perf_counters_retire(cpu, thread->tid, true);
		threads->lacked_descriptors |= err && err->os_code == EMFILE;
		return err && !is_out_of_reach(err) ? TAKE(err) : NULL;
	}
	thread->state = THREAD_HAS_COUNTERS;
	if (size < MIN(USEFUL_COPY_MIN, sampler->stack_size) && !threads->cramped_pid)
		threads->cramped_pid = thread->pid;
	for_each_cpu(cpu, sampler)
		TRY(perf_counters_start_thread(cpu, thread->tid));
	return NULL;
}

static uint64_t price_of(const struct perf_threads *threads, uint64_t work_ns)
{
	return work_ns * 100.0 / threads->sampler->options->max_overhead;
}

static struct followed_thread *next_to_serve(struct perf_threads *threads, int *wait_ms)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	vec_for_each(thread, &threads->all) {
		if (thread->state != THREAD_NEEDS_COUNTERS)
			continue;
		if (now < thread->served_from) {
			*wait_ms = *wait_ms < 0 ?
					   (int)((thread->served_from - now) / NSEC_PER_MSEC + 1) :
					   *wait_ms;
			continue;
		}
		if (has_descriptors_for(threads, thread - threads->all.items + 1))
			return thread;
		threads->lacked_descriptors = true;
		break;
	}
	return NULL;
}

/* Returns whether any thread was in one. */
static bool look_again_at_execs(struct perf_threads *threads)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool is_due = now >= threads->next_look_at_execs, has_any = false;

	vec_for_each(thread, &threads->all) {
		has_any |= thread->state == THREAD_IN_EXEC;
		if (thread->state == THREAD_IN_EXEC && is_due)
			thread->state = THREAD_NEEDS_COUNTERS;
	}
	if (has_any && is_due)
		threads->next_look_at_execs = now + EXEC_CHECK_MS * NSEC_PER_MSEC;
	return has_any;
}

struct error *perf_threads_serve_one(struct perf_threads *threads, int *wait_ms)
{
	*wait_ms = look_again_at_execs(threads) ? EXEC_CHECK_MS : -1;

	struct followed_thread *thread = next_to_serve(threads, wait_ms);

	if (!thread || !threads->sampler->is_running)
		return NULL;

	uint64_t now = clock_ns(CLOCK_MONOTONIC), began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (threads->paid_until > now) {
		*wait_ms = (threads->paid_until - now) / NSEC_PER_MSEC + 1;
		return NULL;
	}
	TRY(serve(threads, thread));
	threads->paid_until =
		MAX(threads->paid_until, now - MIN(now, price_of(threads, BURST_NS))) +
		price_of(threads, clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	*wait_ms = 0;
	return NULL;
}

struct error *perf_threads_warn(struct perf_threads *threads, const struct note_target *to)
{
	const struct notifier *notifier = threads->sampler->options->notifier;

	if (threads->lacked_descriptors && !threads->told_of_descriptors) {
		threads->told_of_descriptors = true;
		TRY(source_warn(
			to, notifier,
			"some threads were not sampled, since each needs a file descriptor for each event and CPU; raise ulimit -Hn, or record as root"));
	}
	if (!threads->cramped_pid || threads->told_of_cramped_stack)
		return NULL;
	threads->told_of_cramped_stack = true;

	AUTO(free)
	char *text = text_printf(
		"process %u has its stack at the end of user space, so perf_event copied only a little of it; root gets it whole through the module or BPF (see opscope doctor)",
		threads->cramped_pid);

	TRY_ALLOC(text);
	return source_warn(to, notifier, text);
}
