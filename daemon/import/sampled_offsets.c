// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/sampled_offsets.h"

#include <inttypes.h>
#include <limits.h>

#include "daemon/collect/mapping_tree.h"
#include "daemon/import/time_order.h"
#include "lib/image/layout.h"

/* Where the record of a mapping was lost, a few samples seem to be of the one before it. */
#define STRAY_PARTS 100
#define KEY_SIZE (PATH_MAX + 24)

struct survey {
	struct sampled_offsets *sampled;
	const struct perf_file *file;
	struct u64_map numbers;		    /* by pid: an index in `processes`, plus 1 */
	VEC(struct mapping_tree) processes; /* what each mapped itself */
	struct u64_map files;		    /* by a mapping's source: its id in `sampled` */
	struct perf_sample sample;
};

static void survey_destroy(struct survey *survey)
{
	vec_for_each(mappings, &survey->processes)
		mapping_tree_free(mappings);
	u64_map_free(&survey->files);
	vec_free(&survey->processes);
	u64_map_free(&survey->numbers);
	free(survey);
}
DEFINE_AUTO(struct survey *, survey_destroy)

static size_t key_of(const struct mapped_source *source, char key[KEY_SIZE])
{
	snprintf(key, KEY_SIZE, "%" PRIu64 " %s", source->inode, source->path);
	return strlen(key);
}

static struct mapping_tree *mappings_of(const struct survey *survey, uint32_t pid)
{
	size_t number = u64_map_get(&survey->numbers, pid);

	return number ? &survey->processes.items[number - 1] : NULL;
}

static struct error *add_mapping(struct survey *survey, const struct raw_mapping *raw)
{
	struct sampled_offsets *sampled = survey->sampled;
	CLEANUP(mapping_release) struct mapping mapping = {};
	char key[KEY_SIZE];

	if (raw->start + raw->size <= raw->start)
		return NULL;
	TRY_ALLOC(mapping_init(&mapping, raw));

	uint32_t file = intern(&sampled->files, key, key_of(mapping.source, key));

	TRY_ALLOC(file && vec_resize(&sampled->offsets, intern_count(&sampled->files)) &&
		  u64_map_set(&survey->files, (uintptr_t)mapping.source, file));
	if (!mappings_of(survey, raw->pid))
		TRY_ALLOC(vec_resize(&survey->processes, survey->processes.count + 1) &&
			  u64_map_set(&survey->numbers, raw->pid, survey->processes.count));
	TRY_ALLOC(mapping_tree_put(mappings_of(survey, raw->pid), &mapping));
	return NULL;
}

static struct error *add_sample(struct survey *survey, struct perf_record record)
{
	const struct file_event *event = perf_file_event_of(survey->file, &record);

	if (!event || !perf_sample_decode(&event->layout, record, &survey->sample))
		return NULL;

	const struct mapping_tree *mappings = mappings_of(survey, survey->sample.raw.pid);
	uint64_t ip = perf_file_ip_of(event, record.body);
	const struct mapping *mapping = mappings ? mapping_tree_find(mappings, ip) : NULL;

	if (!mapping)
		return NULL;

	uint32_t file = u64_map_get(&survey->files, (uintptr_t)mapping->source);

	TRY_ALLOC(u64_map_add(&survey->sampled->offsets.items[file - 1],
			      ip - mapping->region.start + mapping->offset, 1));
	return NULL;
}

/* A new process may have the id of an old one. */
static void forget_forked(struct survey *survey, struct reader fork)
{
	uint32_t pid = read_le32(&fork), parent_pid = read_le32(&fork);
	struct mapping_tree *mappings = mappings_of(survey, pid);

	if (mappings && pid != parent_pid)
		mapping_tree_free(mappings);
}

static struct error *survey_record(void *context, struct perf_record record, uint64_t time UNUSED)
{
	struct raw_mapping mapping = {};

	if (record.type == PERF_RECORD_FORK)
		forget_forked(context, record.body);
	if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return NULL;
	if (record.type == PERF_RECORD_SAMPLE)
		return add_sample(context, record);
	if ((record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) &&
	    perf_mapping_decode(record, &mapping))
		return add_mapping(context, &mapping);
	return NULL;
}

struct error *sampled_offsets_read(struct sampled_offsets *sampled, const struct perf_file *file)
{
	if (sampled->is_read)
		return NULL;
	sampled->is_read = true;

	AUTO(survey_destroy) struct survey *survey = calloc(1, sizeof(*survey));

	TRY_ALLOC(survey);
	survey->sampled = sampled;
	survey->file = file;
	return perf_file_replay(file, survey_record, survey);
}

void sampled_offsets_free(struct sampled_offsets *sampled)
{
	vec_for_each(offsets, &sampled->offsets)
		u64_map_free(offsets);
	vec_free(&sampled->offsets);
	intern_table_free(&sampled->files);
}

static bool has_code_at(struct image *image, uint64_t offset)
{
	const struct elf_file *file = image_file(image);
	uint64_t address;

	return image_address_of_offset(image, offset, &address) &&
	       (!file->sections.count || elf_code_section_at(file, address));
}

bool sampled_offsets_fit(const struct sampled_offsets *sampled, const struct mapped_source *source,
			 struct image *image)
{
	char key[KEY_SIZE];
	uint32_t file = intern_find(&sampled->files, key, key_of(source, key));
	uint64_t all = 0, stray = 0;

	if (!file || file > sampled->offsets.count)
		return true;
	u64_map_for_each(entry, &sampled->offsets.items[file - 1]) {
		all += entry->value;
		stray += has_code_at(image, entry->key) ? 0 : entry->value;
	}
	return stray <= all / STRAY_PARTS;
}
