// SPDX-License-Identifier: GPL-2.0-or-later
/* The side band: mappings, forks, names and exits, from a perf_event that counts nothing. */
#include <errno.h>
#include <sys/ioctl.h>

#include "daemon/source/perf_ring.h"
#include "events/perf_open.h"

#define RING_SIZE_MIN (128 * 1024)
#define RING_SIZE_MAX (1024 * 1024)
#define READ_FORMAT PERF_FORMAT_TOTAL_TIME_ENABLED

struct sideband_cpu {
	struct perf_ring ring;
	VEC(int) fds; /* one for each task, or for the whole CPU */
};

struct sideband {
	struct source source;
	const struct recording_options *options;
	bool whole_cpus, is_running;
	struct perf_event_attr attr;
	struct perf_layout layout;
	id_list tids;
	struct sideband_cpu cpus[];
};

static struct sideband *sideband_of(struct source *source)
{
	return container_of(source, struct sideband, source);
}

static struct error *deliver(struct ring *self, struct collector *collector)
{
	struct perf_ring *ring = container_of(self, struct perf_ring, ring);
	struct error *err = NULL;

	if (ring->next.type == PERF_RECORD_LOST) {
		struct session_note note = { NOTE_LOST_SIDEBAND, ring->cpu, NOTE_ANY, 0, 0, NULL };

		read_le64(&ring->next.body); /* the event's id */
		note.value = read_le64(&ring->next.body);
		collector_distrust_processes(collector);
		err = collector_note(collector, ring->next_time, note);
	} else if (ring->next.type == PERF_RECORD_KERNEL_SYMBOL) {
		collector_kernel_changed(collector);
	} else {
		err = perf_record_tell_of_task(ring->next, ring->next_time, collector);
	}
	perf_ring_advance(ring);
	return err;
}

static void close_events(struct sideband_cpu *cpu)
{
	vec_for_each(fd, &cpu->fds)
		close(*fd);
	vec_free(&cpu->fds);
}

static struct error *open_events(struct sideband *band, uint32_t number)
{
	struct sideband_cpu *cpu = &band->cpus[number];
	struct perf_ring_size size = {
		.wanted = MIN(MAX(band->options->ring_size / 8, RING_SIZE_MIN), RING_SIZE_MAX),
	};

	cpu->ring.ring.deliver = deliver;
	if (!cpu->ring.header)
		TRY(perf_ring_open(&cpu->ring, number, size, &band->layout, &band->source));
	TRY_ALLOC(vec_reserve(&cpu->fds, band->tids.count));
	vec_for_each(tid, &band->tids) {
		int fd = perf_ring_attach(&cpu->ring, &band->attr, *tid);

		/* Records of generated kernel code came with Linux 5.1. */
		if (fd < 0 && errno == EINVAL && band->attr.ksymbol) {
			band->attr.ksymbol = 0;
			fd = perf_ring_attach(&cpu->ring, &band->attr, *tid);
		}
		if (fd >= 0)
			cpu->fds.items[cpu->fds.count++] = fd;
		else if (errno != ESRCH && errno != ENODEV)
			return perf_open_error(errno, "the records of processes", *tid, number);
	}
	return NULL;
}

static struct error *switch_events(struct sideband *band, bool on)
{
	band->is_running = on;
	for (uint32_t cpu = 0; cpu < band->options->machine->cpu_count; cpu++)
		vec_for_each(fd, &band->cpus[cpu].fds)
			if (ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) &&
			    errno != ENODEV)
				return error_os(errno, "cannot switch the records of processes");
	return NULL;
}

static struct error *sideband_start(struct source *source)
{
	return switch_events(sideband_of(source), true);
}

static struct error *sideband_stop(struct source *source)
{
	return switch_events(sideband_of(source), false);
}

static bool is_watched(const struct sideband_cpu *cpu)
{
	struct perf_values values;

	return cpu->fds.count && perf_read(cpu->fds.items[0], READ_FORMAT, &values) &&
	       !perf_has_died(cpu->fds.items[0], READ_FORMAT, &values);
}

static struct error *sideband_maintain(struct source *source, struct collector *collector)
{
	struct sideband *band = sideband_of(source);
	const struct machine *machine = band->options->machine;

	if (!band->whole_cpus || !band->is_running)
		return NULL;
	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++) {
		if (!machine->cpus[cpu].online || is_watched(&band->cpus[cpu]))
			continue;
		close_events(&band->cpus[cpu]);
		TRY(open_events(band, cpu));
		TRY(switch_events(band, true));
		collector_distrust_processes(collector);
	}
	return NULL;
}

static void sideband_destroy(struct source *source)
{
	struct sideband *band = sideband_of(source);

	for (uint32_t cpu = 0; cpu < band->options->machine->cpu_count; cpu++) {
		close_events(&band->cpus[cpu]);
		perf_ring_close(&band->cpus[cpu].ring);
	}
	vec_free(&band->tids);
	vec_free(&source->rings);
	vec_free(&source->wake_fds);
	free(band);
}
DEFINE_AUTO(struct source *, sideband_destroy)

static const struct source_ops sideband_ops = {
	.name = "side band",
	.start = sideband_start,
	.stop = sideband_stop,
	.maintain = sideband_maintain,
	.destroy = sideband_destroy,
};

struct error *sideband_open(const struct recording_options *options, bool all_processes,
			    struct source **out)
{
	const struct machine *machine = options->machine;
	struct sideband *band = calloc(1, sizeof(*band) + machine->cpu_count * sizeof(*band->cpus));

	TRY_ALLOC(band);

	AUTO(sideband_destroy) struct source *source = &band->source;
	struct perf_event_attr *attr = &band->attr;

	source->ops = &sideband_ops;
	band->options = options;
	band->whole_cpus = all_processes || options->target == TARGET_SYSTEM;
	*attr = perf_ring_attr();
	attr->sample_type = PERF_SAMPLE_TIME;
	attr->read_format = READ_FORMAT;
	attr->exclude_kernel = 1;
	attr->inherit = !band->whole_cpus;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->ksymbol = band->whole_cpus;
	band->layout = perf_layout_of(attr, machine->kernel_machine);

	TRY(perf_list_tasks(options, band->whole_cpus, &band->tids));
	for (uint32_t cpu = 0; cpu < machine->cpu_count; cpu++)
		if (perf_wants_cpu(machine, cpu, band->whole_cpus))
			TRY(open_events(band, cpu));
	*out = TAKE(source);
	return NULL;
}
