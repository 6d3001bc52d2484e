// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "events/perf_open.h"

#define RECORD_SIZE_MAX 65536

/* A header may wrap too: see can_copy_stacks() for how a record's size comes to be odd. */
static uint16_t size_of_next(const struct perf_ring *ring)
{
	size_t at = ring->tail + offsetof(struct perf_event_header, size), mask = ring->size - 1;

	return ring->data[at & mask] | ring->data[(at + 1) & mask] << 8;
}

static void read_head(struct perf_ring *ring)
{
	/* A 32-bit kernel's count wraps, and a 32-bit read of it may tear: use its low half. */
	uint32_t used = *(volatile __u64 *)&ring->header->data_head - ring->tail;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	ring->head = ring->tail + used;
	/* Since the last look we have freed one record, and another may have found no room. */
	ring->was_crowded |= used + 2 * RECORD_SIZE_MAX >= ring->size;
}

bool perf_ring_may_have_overflowed(struct perf_ring *ring)
{
	if (!ring->header)
		return false;
	read_head(ring);

	bool was_crowded = ring->was_crowded;

	ring->was_crowded = false;
	return was_crowded;
}

static uint64_t peek(struct ring *self)
{
	struct perf_ring *ring = container_of(self, struct perf_ring, ring);

	read_head(ring);
	if (ring->tail == ring->head)
		return RING_EMPTY;

	size_t offset = ring->tail & (ring->size - 1), to_end = ring->size - offset;
	const uint8_t *bytes = ring->data + offset;

	ring->next_size = MAX(size_of_next(ring), sizeof(struct perf_event_header));
	if (ring->next_size > to_end) {
		memcpy(ring->wrapped, bytes, to_end);
		memcpy(ring->wrapped + to_end, ring->data, ring->next_size - to_end);
		bytes = ring->wrapped;
	}

	struct reader in = reader_over(bytes, ring->next_size);

	ring->next = perf_record_read(&in);
	ring->next_time = perf_record_time(ring->layout, &ring->next);
	return ring->next_time;
}

void perf_ring_advance(struct perf_ring *ring)
{
	ring->tail += ring->next_size;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*(volatile __u64 *)&ring->header->data_tail = ring->tail;
}

struct perf_event_attr perf_ring_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static struct error *map_ring(struct perf_ring *ring, size_t size, size_t watershed)
{
	struct perf_event_attr attr = perf_ring_attr();
	size_t page_size = sysconf(_SC_PAGESIZE);

	attr.exclude_kernel = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = watershed && watershed < size ? size - watershed : size / 4;

	AUTO(close) int fd = perf_open(&attr, 0, ring->cpu, -1);

	if (fd < 0)
		return perf_open_error(errno, "a buffer for samples", 0, ring->cpu);

	void *memory = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_hint(error_os(errno == EPERM ? ENOMEM : errno,
					   "cannot map a buffer of %zu KiB for CPU %d", size / 1024,
					   ring->cpu),
				  "run as root, or raise ulimit -l or kernel.perf_event_mlock_kb");
	ring->fd = take_fd(&fd);
	ring->header = memory;
	ring->data = (uint8_t *)memory + page_size;
	ring->size = size;
	return NULL;
}

/* Only root may lock more than this, so one ring must leave some for the others. */
static size_t fair_share(void)
{
	struct rlimit limit;

	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return SIZE_MAX;
	return MIN(limit.rlim_cur / sysconf(_SC_NPROCESSORS_CONF), SIZE_MAX / 2) + 256 * 1024;
}

struct error *perf_ring_open(struct perf_ring *ring, int cpu, struct perf_ring_size size,
			     const struct perf_layout *layout, struct source *source)
{
	size_t least = MAX(size.least, (size_t)sysconf(_SC_PAGESIZE));
	size_t bytes = MAX(size.wanted, least);

	ring->ring.peek = peek;
	ring->layout = layout;
	ring->cpu = cpu;
	while (bytes > least && bytes > fair_share())
		bytes /= 2;
	for (struct error *err; (err = map_ring(ring, bytes, size.watershed)); bytes /= 2) {
		if (err->os_code != ENOMEM || bytes == least)
			return err;
		error_free(err);
	}
	TRY_ALLOC(ring->wrapped = malloc(RECORD_SIZE_MAX));
	TRY_ALLOC(vec_push(&source->rings, &ring->ring) && vec_push(&source->wake_fds, ring->fd));
	return NULL;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->header)
		return;
	munmap(ring->header, ring->data + ring->size - (uint8_t *)ring->header);
	close(ring->fd);
	free(ring->wrapped);
}

int perf_ring_attach(const struct perf_ring *ring, struct perf_event_attr *attr, pid_t tid)
{
	int fd = perf_open(attr, tid, ring->cpu, -1);

	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)) {
		int cause = errno;

		close(fd);
		errno = cause;
		return -1;
	}
	return fd;
}

bool perf_read(int fd, uint64_t read_format, struct perf_values *out)
{
	uint64_t words[3 + 3 * PERF_VALUES_MAX];
	ssize_t size = read(fd, words, sizeof(words));
	struct reader in = reader_over(words, MAX(size, 0));

	perf_values_read(&in, read_format, out);
	return !in.overrun;
}

bool perf_has_died(int fd, uint64_t read_format, const struct perf_values *just_read)
{
	/* Longer than a step of the coarsest clock that boards schedule by, 32 kHz. */
	uint64_t until = clock_ns(CLOCK_MONOTONIC) + 40 * NSEC_PER_USEC;
	struct perf_values again;

	for (bool is_last = false; !is_last;) {
		is_last = clock_ns(CLOCK_MONOTONIC) > until;
		if (!perf_read(fd, read_format, &again) ||
		    again.time_enabled != just_read->time_enabled)
			return false;
	}
	return true;
}

struct error *perf_list_tasks(const struct recording_options *options, bool whole_cpus,
			      id_list *tids)
{
	struct rlimit files;

	if (whole_cpus) {
		TRY_ALLOC(vec_push(tids, (uint32_t)-1));
		return NULL;
	}
	/* Each thread needs a few descriptors for each CPU. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	TRY(procfs_list(options->pid, tids));
	return tids->count ? NULL : perf_open_error(ESRCH, "events", options->pid, -1);
}

bool perf_wants_cpu(const struct machine *machine, uint32_t cpu, bool whole_cpus)
{
	char path[48];

	if (machine->cpus[cpu].online || whole_cpus)
		return machine->cpus[cpu].online;
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
	return !access(path, F_OK);
}
