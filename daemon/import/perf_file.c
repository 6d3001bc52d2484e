// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_file.h"

#include <elf.h>

#include "daemon/import/features.h"

#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define FEATURE_WORDS 4
#define FILE_EVENTS_MAX 4096
/* Leaves room for a CPU of each type that stands for the unknown ones. */
#define CPUS_MAX (SESSION_CPUS_MAX - SESSION_CORE_TYPES_MAX)

/* Overruns, with what there is of it, if the file ends within the section. */
static struct reader read_section(struct reader *in, struct reader whole)
{
	uint64_t offset = read_le64(in), size = read_le64(in);

	read_bytes(&whole, offset);

	struct reader section = reader_over(whole.next, MIN(size, reader_left(&whole)));

	section.overrun = in->overrun || whole.overrun || size > reader_left(&whole);
	return section;
}

static struct error *add_event(struct perf_file *file, struct reader attr, struct reader ids)
{
	struct file_event event = { 0 };
	size_t size = reader_left(&attr);

	if (size < PERF_ATTR_SIZE_VER0 || file->events.count == FILE_EVENTS_MAX)
		return error_new("its list of events is damaged");
	memcpy(&event.attr, attr.next, MIN(size, sizeof(event.attr)));
	event.layout = perf_layout_of(&event.attr, EM_NONE);
	TRY_ALLOC(vec_push(&file->events, event));
	while (reader_left(&ids) >= sizeof(uint64_t))
		TRY_ALLOC(u64_map_set(&file->event_of_id, read_le64(&ids), file->events.count));
	return NULL;
}

static struct error *read_events(struct perf_file *file, struct reader in, uint64_t entry_size,
				 struct reader whole)
{
	size_t id_bytes = 0;

	while (reader_left(&in)) {
		struct reader attr = read_slice(&in, entry_size - SECTION_SIZE);
		struct reader ids = read_section(&in, whole);

		id_bytes += reader_left(&ids);
		if (in.overrun || ids.overrun || id_bytes > reader_left(&whole))
			return error_new("its list of events is damaged");
		TRY(add_event(file, attr, ids));
	}
	return NULL;
}

static struct error *read_features(struct perf_file *file, struct reader bitmap,
				   struct reader table, struct reader whole)
{
	for (unsigned int word = 0; word < FEATURE_WORDS; word++) {
		for (uint64_t bits = read_le64(&bitmap); bits; bits &= bits - 1) {
			struct reader section = read_section(&table, whole);

			file->is_damaged |= section.overrun;
			if (!section.overrun)
				TRY(feature_read(file, 64 * word + __builtin_ctzll(bits), section));
		}
	}
	return NULL;
}

static struct error *check_magic(const char *magic)
{
	if (magic &&
	    (!memcmp(magic, "PERFILE2", MAGIC_SIZE) || !memcmp(magic, "PERFFILE", MAGIC_SIZE)))
		return NULL;
	if (magic && !memcmp(magic, "2ELIFREP", MAGIC_SIZE))
		return error_new("it is from a big-endian machine, which is not supported");
	return error_hint(
		error_new("it is not a perf.data file"),
		"give the output of perf record or simpleperf record; Opscope's own sessions can be read on any machine as they are");
}

static struct error *read_header(struct perf_file *file, struct reader whole)
{
	struct reader in = whole;

	TRY(check_magic(read_bytes(&in, MAGIC_SIZE)));

	uint64_t size = read_le64(&in);

	/* Written to a pipe, the rest of the header is among the records. */
	if (size == PIPE_HEADER_SIZE) {
		TRY_ALLOC(vec_push(&file->streams, in));
		return NULL;
	}

	struct reader header = read_slice(&in, size - PIPE_HEADER_SIZE);
	uint64_t entry_size = read_le64(&header);
	struct reader events = read_section(&header, whole);
	struct reader records = read_section(&header, whole);
	struct reader after = reader_over(records.end, whole.end - records.end);

	read_section(&header, whole); /* names of events, which are among the features too */
	if (header.overrun || events.overrun)
		return error_new("its header is cut short or damaged");
	TRY(read_events(file, events, entry_size, whole));
	/* A perf that was killed has not filled in the size, and has written no features. */
	if (reader_left(&records) || records.overrun)
		TRY(read_features(file, header, after, whole));
	else
		records = after;
	file->is_damaged |= records.overrun || records.next == after.next;
	records.overrun = false;
	TRY_ALLOC(vec_push(&file->streams, records));
	return NULL;
}

/* All events of a file keep their id in one place. */
static uint64_t id_of(const struct perf_layout *layout, const struct perf_record *record)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = layout->sample_type;
	uint64_t others = type & PERF_SAMPLE_IDENTIFIER ? 0 : type;
	struct reader in = record->body;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		read_bytes(&in, 8 * __builtin_popcountll(others & before));
	else
		read_bytes(&in, (uint64_t)reader_left(&in) -
					8 * (1 + __builtin_popcountll(others & after)));
	return read_le64(&in);
}

struct file_event *perf_file_event_of(const struct perf_file *file,
				      const struct perf_record *record)
{
	struct file_event *first = file->events.items;

	if (file->events.count <= 1)
		return first;

	uint64_t id = id_of(&first->layout, record);
	uint64_t number = u64_map_get(&file->event_of_id, id);

	if (number)
		return first + number - 1;
	/* What perf made up for the tasks that were there first has no id. */
	return id && record->type == PERF_RECORD_SAMPLE ? NULL : first;
}

const struct listed_file *perf_file_listed(const struct perf_file *file, const char *path)
{
	uint32_t id = intern_find(&file->listed_paths, path, strlen(path));

	return id ? file->listed.items[id - 1] : NULL;
}

/* Whether the record is of a mapping of the kernel or a module. */
static bool maps_kernel(const struct perf_record *record)
{
	return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static struct error *add_kernel_mapping(struct perf_file *file, struct perf_record record)
{
	struct raw_mapping raw;

	if (!perf_mapping_decode(record, &raw))
		return NULL;

	struct kernel_mapping mapping = { raw.start, raw.size, raw.offset,
					  arena_strdup(&file->arena, raw.path) };

	TRY_ALLOC(mapping.path && vec_push(&file->kernel_mappings, mapping));
	if (raw.build_id_size) {
		struct listed_file *listed = feature_list_file(file, raw.path);

		TRY_ALLOC(listed);
		listed->id.size = raw.build_id_size;
		memcpy(listed->id.bytes, raw.build_id, raw.build_id_size);
	}
	return NULL;
}

static struct error *add_piped_event(struct perf_file *file, struct reader in)
{
	struct reader head = in;

	read_le32(&head); /* the type; the size follows */

	struct reader attr = read_slice(&in, read_le32(&head));

	return add_event(file, attr, in);
}

static struct error *add_simpleperf_ids(struct perf_file *file, struct reader in)
{
	for (uint64_t left = read_le64(&in); left && !in.overrun; left--) {
		uint64_t index = read_le64(&in), id = read_le64(&in);

		if (index < file->events.count && !in.overrun)
			TRY_ALLOC(u64_map_set(&file->event_of_id, id, index + 1));
	}
	return NULL;
}

uint32_t perf_file_cpu_of(const struct perf_file *file, const struct file_event *event,
			  const struct perf_sample *sample)
{
	if (event->attr.sample_type & PERF_SAMPLE_CPU)
		return sample->raw.cpu;
	return file->has_one_cpu ? 0 : (uint32_t)u64_map_get(&file->cpu_of_id, sample->id) - 1;
}

static struct error *add_place(struct perf_file *file, size_t event, uint64_t cpu)
{
	if (cpu >= CPUS_MAX)
		return NULL;
	file->cpu_count = MAX(file->cpu_count, cpu + 1);
	TRY_ALLOC(u64_map_set(&file->event_places, pair_key(event, cpu), 1));
	return NULL;
}

/* perf opens an event once for each CPU, so a sample's id can tell its CPU. */
static struct error *add_id_index(struct perf_file *file, struct reader in)
{
	for (uint64_t left = read_le64(&in); left && !in.overrun; left--) {
		uint64_t id = read_le64(&in), event = u64_map_get(&file->event_of_id, id);

		read_le64(&in); /* its ring */

		uint64_t cpu = read_le64(&in);

		read_le64(&in); /* its thread */
		if (in.overrun || !id || !event || cpu >= CPUS_MAX)
			continue;
		TRY_ALLOC(u64_map_set(&file->cpu_of_id, id, cpu + 1));
		TRY(add_place(file, event - 1, cpu));
	}
	return NULL;
}

static struct error *survey_sample(struct perf_file *file, const struct perf_record *record)
{
	struct file_event *event = perf_file_event_of(file, record);
	struct perf_sample sample;

	if (!event || !perf_sample_decode(&event->layout, *record, &sample))
		return NULL;

	uint32_t cpu = perf_file_cpu_of(file, event, &sample);

	event->has_samples = true;
	event->lacks_cpus |= cpu == CPU_NOT_TOLD;
	if (!file->sample_count++ || sample.raw.time < file->first_time)
		file->first_time = sample.raw.time;
	file->last_time = MAX(file->last_time, sample.raw.time);
	return add_place(file, event - file->events.items, cpu);
}

static struct error *survey_record(struct perf_file *file, struct perf_record record,
				   bool is_passing)
{
	const struct file_event *event;
	uint64_t number;

	if (maps_kernel(&record))
		return add_kernel_mapping(file, record);
	switch (record.type) {
	case PERF_RECORD_SAMPLE:
		return survey_sample(file, &record);
	case PERF_RECORD_DEFERRED_CHAIN:
		event = perf_file_event_of(file, &record);
		return event ? deferred_add(&file->deferred, &event->layout, record,
					    is_passing ? &file->arena : NULL) :
			       NULL;
	case RECORD_ID_INDEX:
		return add_id_index(file, record.body);
	case RECORD_ATTR:
		return add_piped_event(file, record.body);
	case RECORD_BUILD_ID:
		return feature_read_build_id(file, record);
	case RECORD_FEATURE:
		number = read_le64(&record.body);
		return feature_read(file, number, record.body);
	case RECORD_SIMPLEPERF_EVENT_IDS:
		return add_simpleperf_ids(file, record.body);
	case RECORD_AUXTRACE:
		file->has_hardware_trace = true;
		return NULL;
	default:
		return NULL;
	}
}

static struct error *survey(struct perf_file *file, struct reader records)
{
	CLEANUP(record_stream_free) struct record_stream stream = { .stored = records };
	struct perf_record record;

	do {
		TRY(record_stream_next(&stream, &record));
		TRY(survey_record(file, record, stream.is_unpacked));
	} while (record.type);
	file->is_damaged |= stream.is_damaged;
	return NULL;
}

/* For a file that has lost its features. The machine matters most where there are registers. */
static uint16_t machine_of_registers(const struct perf_file *file)
{
	static const uint16_t machines[] = { EM_AARCH64, EM_X86_64, EM_ARM };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		uint64_t mask = perf_user_register_mask(machines[i]);

		vec_for_each(event, &file->events)
			if ((event->attr.sample_regs_user & mask) == mask)
				return machines[i];
	}
	return EM_NONE;
}

struct error *perf_file_read(struct perf_file *file, const struct reader *parts, size_t part_count)
{
	TRY(read_header(file, parts[0]));
	if (file->is_in_parts && part_count == 1)
		return error_hint(error_new("it is one part of a recording"),
				  "give the directory that holds it and the files data.N");
	for (size_t i = 1; i < part_count; i++)
		TRY_ALLOC(vec_push(&file->streams, parts[i]));
	for (size_t i = 0; i < file->streams.count; i++)
		TRY(survey(file, file->streams.items[i]));
	file->cpu_count = MIN(file->cpu_count, CPUS_MAX);
	deferred_sort(&file->deferred);
	file->kernel_machine =
		file->arch ? arch_for_uname(file->arch)->elf_machine : machine_of_registers(file);
	vec_for_each(event, &file->events)
		event->layout.kernel_machine = file->kernel_machine;
	return NULL;
}

void perf_file_free(struct perf_file *file)
{
	vec_for_each(listed, &file->listed)
		vec_free(&(*listed)->symbols);
	vec_free(&file->listed);
	intern_table_free(&file->listed_paths);
	vec_free(&file->streams);
	vec_free(&file->events);
	u64_map_free(&file->event_of_id);
	vec_free(&file->kernel_mappings);
	vec_free(&file->pmus);
	u64_map_free(&file->cpu_of_id);
	u64_map_free(&file->event_places);
	vec_free(&file->deferred);
	arena_free(&file->arena);
}

uint64_t perf_file_ip_of(const struct file_event *event, struct reader in)
{
	if (event->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
		read_le64(&in);
	return event->attr.sample_type & PERF_SAMPLE_IP ? read_le64(&in) : 0;
}
