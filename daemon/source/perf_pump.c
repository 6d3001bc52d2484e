// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_pump.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/source/perf_rivals.h"
#include "daemon/source/stack_padding.h"
#include "lib/base/thread.h"

#define PROCESS_STACK_SIZE (64 * 1024)
#define SHORTEST_SLICE_NS (100 * NSEC_PER_USEC)
#define SPOOL_WAKE_PARTS 8
#define FEW_RIVALS 4

struct feed {
	struct perf_pump *pump;
	struct perf_ring kernel; /* only the pump reads its records */
	struct perf_ring *spool; /* the recorder's; the pump writes at `written` */
	uint32_t written;
	atomic_bool was_crowded, found_spool_full;
};

struct perf_pump {
	struct ring herald; /* has no records, and is looked at before the spools in each round */
	struct source *source;
	struct pump_listener *listener;
	struct rivals rivals;
	_Atomic uint32_t told_rivals;
	int ask_fd, answer_fd, wake_fd;
	struct pollfd *waits; /* the feeds' rings, then ask_fd */
	pthread_t thread;
	bool has_thread;
	pid_t recorder;
	_Atomic pid_t process; /* or 0 */
	atomic_bool is_ending;
	uint64_t taken_cost_ns;
	struct perf_sample sample;
	size_t feed_count;
	struct feed feeds[];
};

#define for_each_feed(feed, pump) \
	for (struct feed *feed = (pump)->feeds; feed < (pump)->feeds + (pump)->feed_count; feed++)

static void append(struct feed *feed, const void *bytes, size_t size)
{
	const struct perf_ring *spool = feed->spool;
	uint8_t *data = (uint8_t *)spool->data;
	size_t offset = feed->written & (spool->size - 1), first = MIN(size, spool->size - offset);

	memcpy(data + offset, bytes, first);
	memcpy(data, (const uint8_t *)bytes + first, size - first);
	feed->written += size;
}

/* A sample has the size of its copy, the copy, and then how much of that was filled. */
static void append_next_record(struct feed *feed)
{
	const struct perf_ring *from = &feed->kernel;
	struct perf_sample *sample = &feed->pump->sample;
	struct perf_event_header header = { from->next.type, from->next.misc, from->next_size };
	struct reader in = from->next.body;
	size_t size = header.size - sizeof(header);
	const uint8_t *body = read_bytes(&in, size);
	uint64_t room;

	if (header.type != PERF_RECORD_SAMPLE ||
	    !perf_sample_decode(from->layout, from->next, sample) || !sample->raw.user ||
	    !sample->user.range_count) {
		append(feed, &header, sizeof(header));
		append(feed, body, size);
		return;
	}

	const uint8_t *copy = sample->stack.bytes;

	memcpy(&room, copy - sizeof(room), sizeof(room));

	const uint8_t *rest = copy + room + sizeof(room);
	uint64_t filled = sample->stack.size + (sample->is_stack_padded ? STACK_PADDING_MIN : 0);
	uint64_t kept = MIN(roundup(filled, sizeof(uint64_t)), room);

	header.size -= room - kept;
	append(feed, &header, sizeof(header));
	append(feed, body, copy - sizeof(room) - body);
	append(feed, &kept, sizeof(kept));
	append(feed, copy, kept);
	append(feed, &filled, sizeof(filled));
	append(feed, rest, body + size - rest);
}

/* Only what is there now, so that one busy CPU does not keep the pump from the others. */
static void empty_ring(struct feed *feed)
{
	struct perf_ring *from = &feed->kernel;
	uint64_t end = from->tail + perf_ring_used(from);
	bool is_full = false;

	/* A pump that was killed may have left half a record. */
	feed->written = feed->spool->header->data_head;
	while (from->tail < end && from->ring.peek(&from->ring) != RING_EMPTY) {
		if (perf_ring_may_have_overflowed(from, RECORD_SIZE_MAX))
			feed->was_crowded = true;
		is_full = perf_ring_used(feed->spool) + from->next_size > feed->spool->size;
		if (is_full)
			break;
		append_next_record(feed);
		/* Before the record leaves the kernel's ring, so that it is always in one. */
		__atomic_thread_fence(__ATOMIC_RELEASE);
		*(volatile __u64 *)&feed->spool->header->data_head = feed->written;
		perf_ring_advance(from);
	}
	feed->found_spool_full = is_full;
}

static void work(struct perf_pump *pump)
{
	while (!pump->is_ending) {
		bool is_urgent = false;
		eventfd_t asks;

		if (poll(pump->waits, pump->feed_count + 1, -1) < 0)
			continue;

		bool is_asked =
			pump->waits[pump->feed_count].revents && !eventfd_read(pump->ask_fd, &asks);

		for_each_feed(feed, pump)
		{
			empty_ring(feed);
			is_urgent |=
				perf_ring_used(feed->spool) > feed->spool->size / SPOOL_WAKE_PARTS;
		}
		if (is_asked || is_urgent ||
		    rivals_count(&pump->rivals) > 2 * pump->told_rivals + FEW_RIVALS)
			eventfd_write(is_asked ? pump->answer_fd : pump->wake_fd, 1);
	}
}

/* From Linux 6.12 on, a task that asks for short turns is served sooner. Others ignore it. */
static void ask_for_short_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { .size = sizeof(attr),
		   .policy = SCHED_OTHER,
		   .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime = SHORTEST_SLICE_NS };

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

static int run_process(void *context)
{
	struct perf_pump *pump = context;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != pump->recorder)
		return 0;
	setsid();
	work(pump);
	return 0;
}

/*
 * The scheduler's autogroups share a CPU among sessions first, so in a session of its own the pump
 * does not queue behind the target's threads. Only a process can have one. This one shares our
 * memory and descriptors, and borrows the thread-local storage of the thread that waits for it.
 */
static void *run_thread(void *context)
{
	struct perf_pump *pump = context;
	_Alignas(16) char stack[PROCESS_STACK_SIZE];

	prctl(PR_SET_NAME, "opscope-pump");
	ask_for_short_turns();

	pid_t pid = clone(run_process, stack + sizeof(stack), CLONE_VM | CLONE_FILES, pump);

	if (pid > 0) {
		int status;

		pump->process = pid;
		/* The recorder waits for its answers, so it may not stay stopped. */
		while (waitpid(pid, &status, __WALL | WUNTRACED) == pid && WIFSTOPPED(status))
			kill(pid, SIGCONT);
		pump->process = 0;
	}
	/* If the process was refused or killed, the thread does the work. An answer may be owed. */
	eventfd_write(pump->ask_fd, 1);
	work(pump);
	return NULL;
}

void perf_pump_tell_of_crowding(struct perf_pump *pump)
{
	for_each_feed(feed, pump)
	{
		bool is_crowded =
			perf_ring_used(&feed->kernel) + 2 * RECORD_SIZE_MAX >= feed->kernel.size;

		if (atomic_exchange(&feed->was_crowded, false) || is_crowded)
			feed->spool->most_used = feed->spool->size;
	}
}

/* Returns once the spools have all that the kernel had written, or are full. */
static void catch_up(struct perf_pump *pump)
{
	struct pollfd answer = { .fd = pump->answer_fd, .events = POLLIN };
	bool is_behind = false;
	eventfd_t count;

	for_each_feed(feed, pump) is_behind |= perf_ring_used(&feed->kernel) != 0;
	if (is_behind) {
		eventfd_read(pump->answer_fd, &count);
		eventfd_write(pump->ask_fd, 1);
		TEMP_FAILURE_RETRY(poll(&answer, 1, -1));
	}
	eventfd_read(pump->wake_fd, &count);
	perf_pump_tell_of_crowding(pump);
}

static uint64_t peek_herald(struct ring *self)
{
	struct perf_pump *pump = container_of(self, struct perf_pump, herald);

	/* This comes first, since among many rivals the round may take a second. */
	pump->told_rivals = rivals_count(&pump->rivals);
	pump->listener->hear_of_rivals(pump->listener, pump->told_rivals);
	/* A sample must not be overtaken by later records of the side band: see rings_merge(). */
	catch_up(pump);
	return RING_EMPTY;
}

static uint64_t peek_spool(struct ring *self)
{
	struct feed *feed = container_of(container_of(self, struct perf_ring, ring)->upstream,
					 struct feed, kernel);

	if (feed->found_spool_full && !perf_ring_used(feed->spool))
		catch_up(feed->pump);
	return feed->kernel.ring.peek(self);
}

uint64_t perf_pump_take_cost(struct perf_pump *pump)
{
	pid_t pid = pump->process;
	uint64_t before = pump->taken_cost_ns;
	struct timespec used;
	clockid_t clock;

	if (pid && !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &used))
		pump->taken_cost_ns = used.tv_sec * NSEC_PER_SEC + used.tv_nsec;
	return pump->taken_cost_ns - before;
}

void perf_pump_destroy(struct perf_pump *pump)
{
	if (!pump)
		return;
	if (pump->has_thread) {
		pump->is_ending = true;
		eventfd_write(pump->ask_fd, 1);
		pthread_join(pump->thread, NULL);
	}
	for_each_feed(feed, pump) perf_ring_close(&feed->kernel);
	rivals_close(&pump->rivals);
	close_auto(&pump->ask_fd);
	close_auto(&pump->answer_fd);
	close_auto(&pump->wake_fd);
	free(pump->waits);
	free(pump);
}
DEFINE_AUTO(struct perf_pump *, perf_pump_destroy)

static struct error *add_feed(struct perf_pump *pump, struct perf_ring *ring, size_t spool_size)
{
	struct feed *feed = &pump->feeds[pump->feed_count];

	TRY(perf_ring_put_behind_spool(ring, spool_size, &feed->kernel));
	feed->pump = pump;
	feed->spool = ring;
	ring->ring.peek = peek_spool;
	pump->waits[pump->feed_count++] = (struct pollfd){ feed->kernel.fd, POLLIN, 0 };
	TRY_ALLOC(vec_push(&pump->source->rings, &ring->ring));
	return NULL;
}

struct error *perf_pump_create(struct source *source, struct perf_ring *const *rings, size_t count,
			       size_t spool_size, struct pump_listener *listener,
			       struct perf_pump **out)
{
	AUTO(perf_pump_destroy)
	struct perf_pump *pump = calloc(1, sizeof(*pump) + count * sizeof(*pump->feeds));

	TRY_ALLOC(pump);
	pump->herald.peek = peek_herald;
	pump->source = source;
	pump->listener = listener;
	pump->rivals = rivals_open();
	pump->recorder = getpid();
	pump->ask_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pump->answer_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pump->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (pump->ask_fd < 0 || pump->answer_fd < 0 || pump->wake_fd < 0)
		return error_os(errno, "cannot prepare to empty the rings");
	TRY_ALLOC(pump->waits = calloc(count + 1, sizeof(*pump->waits)));
	pump->waits[count] = (struct pollfd){ pump->ask_fd, POLLIN, 0 };
	source->rings.count = source->wake_fds.count = 0;
	TRY_ALLOC(vec_push(&source->rings, &pump->herald) &&
		  vec_push(&source->wake_fds, pump->wake_fd));
	for (size_t i = 0; i < count; i++)
		TRY(add_feed(pump, rings[i], spool_size));

	int os_code = thread_start(&pump->thread, run_thread, pump);

	if (os_code)
		return error_os(os_code, "cannot start a thread to empty the rings");
	pump->has_thread = true;
	/* Only the recorder can lower the rate, and must get to that before a ring is full. */
	ask_for_short_turns();
	*out = TAKE(pump);
	return NULL;
}
