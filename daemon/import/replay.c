// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/replay.h"

#include "daemon/collect/lifecycle.h"
#include "daemon/import/time_order.h"

#define SAMPLES_IN_BLOCK 16384
/* How long a thread may still be sampled after its exit. */
#define LINGER (500 * NSEC_PER_MSEC)
#define MISC_DROPPED_BY_FILTER (1U << 15)

struct replay {
	const struct perf_file *file;
	const struct import_description *description;
	struct import_origin *origin;
	struct collector *collector;
	struct replay_gaps *gaps;

	struct perf_sample sample;
	uint64_t user_chain[PERF_CHAIN_MAX + 1];
	struct sample_weight weights[PERF_VALUES_MAX];
	struct u64_map
		last_values[PERF_VALUES_MAX]; /* of each member of a group, by its leader's id */
	uint64_t sample_count;

	struct u64_map throttled_at; /* by id */
	uint64_t lost_in_rings, lost_by_events;
	/* Before Linux 3.16 an exec looks like any change of name, until the mappings follow. */
	bool marks_exec;
	struct u64_map renamed; /* by pid: the new name */
};

static void replay_destroy(struct replay *replay)
{
	for (size_t i = 0; i < PERF_VALUES_MAX; i++)
		u64_map_free(&replay->last_values[i]);
	u64_map_free(&replay->throttled_at);
	u64_map_for_each(entry, &replay->renamed)
		free((void *)(uintptr_t)entry->value);
	u64_map_free(&replay->renamed);
	free(replay);
}
DEFINE_AUTO(struct replay *, replay_destroy)

static void add_weight(struct replay *replay, size_t file_event, uint64_t weight)
{
	const struct import_description *description = replay->description;

	if (weight && file_event < description->event_of.count &&
	    description->event_of.items[file_event] != NOT_IMPORTED)
		replay->weights[replay->sample.raw.weight_count++] =
			(struct sample_weight){ description->event_of.items[file_event], weight };
}

/* Where a leader samples for its group, `{cycles,instructions}:S`, each counter's change counts. */
static struct error *weigh(struct replay *replay, const struct file_event *event)
{
	struct perf_sample *sample = &replay->sample;
	size_t leader = event - replay->file->events.items;

	sample->raw.weights = replay->weights;
	if (!sample->values.count)
		add_weight(replay, leader,
			   sample->period	     ?:
				   event->attr.freq  ? 1 :
			   event->attr.sample_period ?:
						       1);
	for (size_t i = 0; i < sample->values.count; i++) {
		/* An inherited counter is each thread's own. */
		uint64_t key = pair_key(event->attr.inherit ? sample->raw.tid : 0, sample->id);
		uint64_t last = u64_map_get(&replay->last_values[i], key),
			 now = sample->values.values[i];

		add_weight(replay, leader + i, now - MIN(last, now));
		TRY_ALLOC(!now || u64_map_set(&replay->last_values[i], key, now));
	}
	return NULL;
}

/* Leaves a sample that has a stack to walk as it is, and gives any other a chain of 1 or more. */
static void choose_user_part(struct replay *replay, const struct file_event *event, uint64_t ip)
{
	struct perf_sample *sample = &replay->sample;
	struct raw_sample *raw = &sample->raw;
	struct user_context *user = &sample->user;
	bool has_registers = raw->user && user->known_registers & 1U << user->arch->sp;
	bool records_callers =
		event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER);
	size_t depth = 0;

	if (has_registers && (user->range_count || !sample->user_depth))
		return;
	if (raw->kernel_depth && !sample->user_depth && !sample->is_deferred &&
	    (records_callers || !raw->pid)) {
		raw->user = NULL;
		return;
	}
	/* Old 32-bit ARM kernels leave the pc out. */
	if (!sample->user_depth || (!raw->kernel_depth && sample->user_chain[0] != ip))
		replay->user_chain[depth++] = raw->kernel_depth ? 0 : ip;
	memcpy(replay->user_chain + depth, sample->user_chain,
	       sample->user_depth * sizeof(uint64_t));
	raw->user_chain = (struct call_chain){ replay->user_chain, depth + sample->user_depth,
					       replay->file->is_from_simpleperf };
	if (!raw->user) {
		user->arch = arch_for_machine(event->layout.kernel_machine);
		user->known_registers = 0;
		raw->user = user;
	}
	user->pc = replay->user_chain[0];
}

static struct error *replay_sample(struct replay *replay, struct perf_record record)
{
	const struct file_event *event = perf_file_event_of(replay->file, &record);
	struct raw_sample *raw = &replay->sample.raw;
	bool is_whole = event && perf_sample_decode(&event->layout, record, &replay->sample);

	if (is_whole)
		raw->cpu = import_cpus_find(&replay->description->cpus, replay->file, event,
					    &replay->sample);
	if (!is_whole || raw->cpu >= replay->description->run.cpu_count) {
		replay->gaps->damaged_samples++;
		return NULL;
	}
	if (replay->sample.is_deferred)
		deferred_complete(&replay->file->deferred, &replay->sample);
	choose_user_part(replay, event, perf_file_ip_of(event, record.body));
	TRY(weigh(replay, event));
	TRY(collector_sample(replay->collector, raw));
	if (++replay->sample_count % SAMPLES_IN_BLOCK)
		return NULL;
	TRY(collector_tidy(replay->collector, raw->time - MIN(raw->time, LINGER)));
	return collector_flush(replay->collector, false);
}

static struct error *note(struct replay *replay, enum session_note_kind kind, uint64_t value)
{
	return value ? collector_note_now(replay->collector, kind, value, NULL) : NULL;
}

static struct error *replay_throttle(struct replay *replay, struct perf_record record)
{
	uint64_t time = read_le64(&record.body), id = read_le64(&record.body);
	uint64_t since = u64_map_get(&replay->throttled_at, id);

	u64_map_remove(&replay->throttled_at, id);
	if (record.type == PERF_RECORD_UNTHROTTLE)
		return note(replay, NOTE_THROTTLED, since && since < time ? time - since : 0);
	TRY_ALLOC(!time || u64_map_set(&replay->throttled_at, id, time));
	return NULL;
}

static struct error *remember_name(struct replay *replay, struct reader in)
{
	uint32_t pid = read_le32(&in), tid = read_le32(&in);
	char *old = u64_map_get_pointer(&replay->renamed, pid);

	if (pid != tid)
		return NULL;

	char *name = strdup(read_string(&in));
	bool is_kept = name && u64_map_set(&replay->renamed, pid, (uintptr_t)name);

	free(is_kept ? old : name);
	TRY_ALLOC(is_kept);
	return NULL;
}

static struct error *replay_mapping(struct replay *replay, struct perf_record record, uint64_t time)
{
	struct raw_mapping mapping;

	if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    !perf_mapping_decode(record, &mapping))
		return NULL;

	AUTO(free) char *name = u64_map_get_pointer(&replay->renamed, mapping.pid);

	u64_map_remove(&replay->renamed, mapping.pid);
	if (name && mapping.path[0] == '/' && mapping.path[1] != '/' &&
	    looks_like_program(mapping.path, name))
		TRY(collector_name(replay->collector, time, mapping.pid, mapping.pid, name, true));
	mapping.time = time;
	return collector_mapping(replay->collector, &mapping);
}

/* perf makes up a fork, with no time, for each task that was there first. It shares nothing. */
static bool is_made_up(struct reader fork)
{
	read_bytes(&fork, 4 * sizeof(uint32_t));
	return !read_le64(&fork);
}

static struct error *replay_record(void *context, struct perf_record record, uint64_t time)
{
	struct replay *replay = context;
	uint64_t lost;

	replay->origin->now = MAX(replay->origin->now, MIN(time, replay->file->last_time));
	switch (record.type) {
	case PERF_RECORD_SAMPLE:
		return replay_sample(replay, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return replay_mapping(replay, record, time);
	case PERF_RECORD_FORK:
		return is_made_up(record.body) ?
			       NULL :
			       perf_record_tell_of_task(record, time, replay->collector);
	case PERF_RECORD_COMM:
		if (!replay->marks_exec && time)
			TRY(remember_name(replay, record.body));
		return perf_record_tell_of_task(record, time, replay->collector);
	case PERF_RECORD_EXIT:
		return perf_record_tell_of_task(record, time, replay->collector);
	case PERF_RECORD_LOST:
		read_le64(&record.body); /* the event */
		lost = read_le64(&record.body);
		replay->lost_in_rings += lost;
		return note(replay, NOTE_LOST, lost);
	case PERF_RECORD_LOST_SAMPLES:
		if (record.misc & MISC_DROPPED_BY_FILTER)
			return note(replay, NOTE_FILTERED, read_le64(&record.body));
		replay->lost_by_events += read_le64(&record.body);
		return NULL;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return replay_throttle(replay, record);
	default:
		return NULL;
	}
}

struct error *import_replay(const struct perf_file *file,
			    const struct import_description *description,
			    struct import_origin *origin, struct collector *collector,
			    struct replay_gaps *gaps)
{
	AUTO(replay_destroy) struct replay *replay = calloc(1, sizeof(*replay));

	TRY_ALLOC(replay);
	replay->file = file;
	replay->description = description;
	replay->origin = origin;
	replay->collector = collector;
	replay->gaps = gaps;
	replay->marks_exec = !file->kernel_release || strverscmp(file->kernel_release, "3.16") >= 0;
	TRY(perf_file_replay(file, replay_record, replay));
	/* Since 6.0 perf ends with each event's count of what the rings have told of already. */
	return note(replay, NOTE_LOST,
		    replay->lost_by_events - MIN(replay->lost_by_events, replay->lost_in_rings));
}
