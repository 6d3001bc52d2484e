// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_counters.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "events/perf_open.h"

static const struct event tick_event = {
	.name = "TIMER",
	.kind = EVENT_TIMER,
	.kernel = true,
	.user = true,
};

static const struct event *event_of(const struct perf_sampler *sampler, uint32_t index)
{
	return index == EVENT_TICK ? &tick_event : &sampler->options->events->events[index];
}

static uint32_t core_type_of(const struct perf_cpu *cpu)
{
	return cpu->sampler->options->machine->cpus[cpu->ring.cpu].core_type;
}

static bool can_filter_modes(const struct perf_cpu *cpu, const struct event *event)
{
	if (event_is_hardware(event))
		return cpu->sampler->options->machine->core_types[core_type_of(cpu)]
			.has_mode_filter;
	/* A filtered timer still counts both modes, which would spoil the weights. */
	return event->kind != EVENT_TIMER || !cpu->sampler->whole_cpus;
}

static struct perf_event_attr describe(const struct perf_cpu *cpu,
				       const struct perf_counter *counter)
{
	const struct perf_sampler *sampler = cpu->sampler;
	const struct event *event = event_of(sampler, counter->event);
	const struct pace *pace = &sampler->paces[counter->event];
	struct perf_event_attr attr = sampler->attr;

	if (counter->event == EVENT_TICK) {
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
	} else {
		attr.type = event->encodings[core_type_of(cpu)].type;
		attr.config = event->encodings[core_type_of(cpu)].config;
	}
	if (!counter->is_mode_unfiltered) {
		attr.exclude_user = !event->user;
		attr.exclude_kernel = !event->kernel || sampler->is_user_only;
		/* Newer kernels refuse a normal user the kernel's chain, even an empty one. */
		attr.exclude_callchain_kernel = sampler->is_user_only;
	}
	if (counter->is_member) {
		attr.disabled = 0;
		return attr;
	}
	/* Else the kernel would share the PMU's counters out in turns, without a word. */
	attr.pinned = 1;
	attr.sample_period = pace_programmed(pace, counter->rung);
	attr.enable_on_exec = !sampler->whole_cpus && counter->rung == pace->rung &&
			      sampler->options->target == TARGET_COMMAND;
	return attr;
}

static int try_to_open(struct perf_cpu *cpu, const struct perf_counter *counter, pid_t tid,
		       int leader)
{
	struct perf_event_attr attr = describe(cpu, counter);

	return counter->is_member ? perf_open(&attr, tid, cpu->ring.cpu, leader) :
				    perf_ring_attach(&cpu->ring, &attr, tid);
}

static struct error *add_counter(struct perf_cpu *cpu, uint32_t index, uint32_t rung, pid_t tid)
{
	struct perf_sampler *sampler = cpu->sampler;
	const struct event *event = event_of(sampler, index);
	struct perf_counter counter = {
		.event = index,
		.rung = rung,
		.is_member = perf_event_is_polled(sampler, index),
		.is_mode_unfiltered = !can_filter_modes(cpu, event),
	};
	int leader = cpu->counters.count ? cpu->counters.items[0].fd : -1;
	uint64_t id;

	TRY_ALLOC(vec_reserve(&cpu->counters, cpu->counters.count + 1));
	counter.fd = try_to_open(cpu, &counter, tid, leader);
	if (counter.fd < 0 && errno == EACCES && !sampler->whole_cpus && !sampler->is_user_only &&
	    event->user) {
		sampler->is_user_only = true;
		counter.fd = try_to_open(cpu, &counter, tid, leader);
	}
	/* The thread or the CPU has just gone. */
	if (counter.fd < 0 && (errno == ENODEV || (errno == ESRCH && sampler->tids.count > 1)))
		return NULL;
	if (counter.fd < 0)
		return perf_open_error(errno, event->name, tid, cpu->ring.cpu);
	cpu->counters.items[cpu->counters.count++] = counter;
	if (ioctl(counter.fd, PERF_EVENT_IOC_ID, &id))
		return error_os(errno, "cannot identify the counter of %s", event->name);
	TRY_ALLOC(u64_map_set(&cpu->by_id, id, cpu->counters.count));
	return NULL;
}

static struct error *add_counters(struct perf_cpu *cpu, bool polled)
{
	const struct perf_sampler *sampler = cpu->sampler;

	for (uint32_t event = 0; event < sampler->options->events->count; event++) {
		if (perf_event_is_polled(sampler, event) != polled ||
		    !event_of(sampler, event)->encodings[core_type_of(cpu)].available)
			continue;
		vec_for_each(tid, &sampler->tids)
			for (uint32_t rung = 0; rung < (sampler->paces[event].rung_count ?: 1);
			     rung++)
				TRY(add_counter(cpu, event, rung, *tid));
	}
	return NULL;
}

struct error *perf_counters_open(struct perf_cpu *cpu)
{
	if (cpu->sampler->uses_ticks) {
		TRY(add_counter(cpu, EVENT_TICK, 0, -1));
		if (!cpu->counters.count)
			return NULL;
		TRY(add_counters(cpu, true));
	}
	return add_counters(cpu, false);
}

void perf_counters_close(struct perf_cpu *cpu)
{
	vec_for_each(counter, &cpu->counters)
		close(counter->fd);
	vec_free(&cpu->counters);
	u64_map_free(&cpu->by_id);
}

static bool should_run(const struct perf_sampler *sampler, const struct perf_counter *counter)
{
	return sampler->is_running && counter->rung == sampler->paces[counter->event].rung;
}

static bool switch_counter(const struct perf_sampler *sampler, const struct perf_counter *counter)
{
	uint64_t period = pace_programmed(&sampler->paces[counter->event], counter->rung);

	if (!should_run(sampler, counter))
		return !ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (sampler->whole_cpus && ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &period))
		return false;
	return !ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
}

struct error *perf_counters_apply(struct perf_cpu *cpu, int32_t event)
{
	/* Off before on: two rungs at once would count twice, and may need more counters. */
	for (int on = 0; on <= 1; on++) {
		vec_for_each(counter, &cpu->counters) {
			if (counter->is_member || should_run(cpu->sampler, counter) != on ||
			    (event != NOTE_ANY && counter->event != (uint32_t)event))
				continue;
			if (!switch_counter(cpu->sampler, counter) && errno != ENODEV)
				return error_os(errno, "cannot switch the counter of %s",
						event_of(cpu->sampler, counter->event)->name);
		}
	}
	return NULL;
}
