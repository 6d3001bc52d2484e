// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/time_order.h"

/* Of unpacked records. Beyond it they go out in the order that is known by then. */
#define COPIED_BYTES_MAX ((size_t)1 << 30)

struct queued {
	uint64_t time, sequence;
	const uint8_t *body;
	uint32_t type;
	uint16_t misc, size;
	bool is_copy;
};

struct queue {
	VEC(struct queued) records;
	uint64_t sequence, latest;
	size_t copied_bytes;
	record_visitor *visit;
	void *context;
};

static void release(struct queue *queue, struct queued *record)
{
	if (record->is_copy) {
		queue->copied_bytes -= record->size;
		free((void *)record->body);
		record->is_copy = false;
	}
}

static void queue_free(struct queue *queue)
{
	vec_for_each(record, &queue->records)
		release(queue, record);
	vec_free(&queue->records);
}

static int compare_records(const void *a, const void *b)
{
	const struct queued *x = a, *y = b;

	return COMPARE(x->time, y->time) ?: COMPARE(x->sequence, y->sequence);
}

static struct error *deliver_until(struct queue *queue, uint64_t time)
{
	vec_sort(&queue->records, compare_records);

	struct queued *records = queue->records.items;
	size_t due = vec_upper_bound(&queue->records, time, time);

	for (size_t i = 0; i < due; i++) {
		struct perf_record record = { records[i].type, records[i].misc,
					      reader_over(records[i].body, records[i].size) };

		TRY(queue->visit(queue->context, record, records[i].time));
		release(queue, &records[i]);
	}
	queue->records.count -= due;
	if (due)
		memmove(records, records + due, queue->records.count * sizeof(*records));
	return NULL;
}

static struct error *enqueue(struct queue *queue, const struct perf_file *file,
			     struct perf_record record, bool is_passing)
{
	const struct file_event *event = perf_file_event_of(file, &record) ?: file->events.items;
	struct queued queued = {
		.time = perf_record_time(&event->layout, &record),
		.sequence = queue->sequence++,
		.body = record.body.next,
		.type = record.type,
		.misc = record.misc,
		.size = reader_left(&record.body),
	};

	/* Where only samples have times, the order of the file is all there is. */
	if (!event->layout.sample_id_all)
		return queue->visit(queue->context, record, queued.time);
	TRY_ALLOC(vec_reserve(&queue->records, queue->records.count + 1));
	if (is_passing) {
		void *copy = malloc(queued.size + 1);

		TRY_ALLOC(copy);
		queued.body = memcpy(copy, queued.body, queued.size);
		queued.is_copy = true;
		queue->copied_bytes += queued.size;
	}
	queue->records.items[queue->records.count++] = queued;
	queue->latest = MAX(queue->latest, queued.time);
	return NULL;
}

static struct error *replay_stream(struct queue *queue, const struct perf_file *file,
				   struct reader records)
{
	CLEANUP(record_stream_free) struct record_stream stream = { .stored = records };
	uint64_t latest_of_last_round = 0;
	struct perf_record record;

	for (;;) {
		TRY(record_stream_next(&stream, &record));
		if (!record.type)
			return NULL;
		if (record.type < RECORD_FIRST_OF_TOOLS)
			TRY(enqueue(queue, file, record, stream.is_unpacked));
		if (file->is_in_parts)
			continue;
		/* Every ring was drained once more, so nothing older than the last round is left.
		 */
		if (record.type == RECORD_FINISHED_ROUND) {
			TRY(deliver_until(queue, latest_of_last_round));
			latest_of_last_round = queue->latest;
		} else if (queue->copied_bytes > COPIED_BYTES_MAX) {
			TRY(deliver_until(queue, UINT64_MAX));
		}
	}
}

struct error *perf_file_replay(const struct perf_file *file, record_visitor *visit, void *context)
{
	CLEANUP(queue_free) struct queue queue = { .visit = visit, .context = context };

	vec_for_each(records, &file->streams)
		TRY(replay_stream(&queue, file, *records));
	return deliver_until(&queue, UINT64_MAX);
}
