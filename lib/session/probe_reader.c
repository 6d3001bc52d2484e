// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/session/probe_reader.h"

#include <errno.h>
#include <signal.h>
#include <strings.h>

#include "lib/base/access.h"
#include "lib/base/file.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"

#define KEEPER_WAIT_MS 500
#define LONGEST_TICK_NS 1e6 /* no counter is slower than 1 kHz */

static const size_t record_sizes[] = {
	[PROBE_IMAGE] = sizeof(struct probe_image) + 1,
	[PROBE_THREAD] = sizeof(struct probe_thread),
	[PROBE_FUNCTION] = sizeof(struct probe_function),
	[PROBE_ARC] = sizeof(struct probe_arc),
	[PROBE_TIMER] = sizeof(struct probe_timer) + 1,
};

const void *probe_data_find(const struct probe_data *data, uint32_t id, enum probe_record_kind kind)
{
	const struct probe_record *record = u64_map_get_pointer(&data->by_id, id);

	return record && record->kind == kind ? record : NULL;
}

double probe_data_tick(const struct probe_data *data)
{
	const struct probe_header *header = &data->header;

	if (!(header->flags & PROBE_COUNTER_TICKS))
		return 1;
	return (double)(header->latest.monotonic_ns - header->origin.monotonic_ns) /
	       (double)MAX(header->latest.ticks - header->origin.ticks, 1);
}

static struct error *parse_header(struct reader *r, struct probe_data *data)
{
	struct probe_header *header = &data->header;
	size_t size = MIN(reader_left(r), sizeof(*header));

	memcpy(header, read_bytes(r, size), size);
	if (memcmp(header->magic, PROBE_MAGIC, sizeof(header->magic)) != 0)
		return error_with_code(EBADMSG, error_new("it is not probe data"));
	if (header->version == ~header->inverted_version && header->version > PROBE_FORMAT_VERSION)
		return error_hint(
			error_with_code(EPROTONOSUPPORT,
					error_new("it is in probe format %u, and this version of "
						  "Opscope reads up to format %u",
						  header->version, PROBE_FORMAT_VERSION)),
			"use a newer Opscope");

	bool has_checksum = header->flags & PROBE_IS_SNAPSHOT || header->checksum;

	if (size < sizeof(*header) || header->version != PROBE_FORMAT_VERSION ||
	    header->version != ~header->inverted_version ||
	    (has_checksum &&
	     header->checksum != probe_checksum(&header->checksum, header + 1, 0)) ||
	    header->clock >= PROBE_CLOCK_COUNT || header->first < sizeof(*header) / PROBE_UNIT ||
	    header->first > header->end || header->end > PROBE_SIZE_MAX / PROBE_UNIT ||
	    probe_data_tick(data) > LONGEST_TICK_NS)
		return error_with_code(EBADMSG, error_new("its header is damaged"));
	header->name[sizeof(header->name) - 1] = '\0';
	header->boot_id[sizeof(header->boot_id) - 1] = '\0';
	if (!has_checksum)
		read_bytes(r, (uint64_t)header->first * PROBE_UNIT - sizeof(*header));
	return NULL;
}

static bool is_none_or(const struct probe_data *data, uint32_t id, enum probe_record_kind kind)
{
	return !id || probe_data_find(data, id, kind);
}

/* A copy from the arena ends in a NUL, which sees to the strings at the ends of records. */
static bool is_sound(const struct probe_data *data, void *record, enum probe_record_kind kind)
{
	const struct probe_image *image = record;
	struct probe_thread *thread = record;
	const struct probe_function *function = record;
	const struct probe_arc *arc = record;
	const struct probe_timer *timer = record;

	switch (kind) {
	case PROBE_IMAGE:
		return image->id_size <= sizeof(image->id);
	case PROBE_THREAD:
		thread->name[sizeof(thread->name) - 1] = '\0';
		return is_none_or(data, thread->owner, PROBE_THREAD);
	case PROBE_FUNCTION:
		return probe_data_find(data, function->thread, PROBE_THREAD) &&
		       is_none_or(data, function->image, PROBE_IMAGE);
	case PROBE_ARC:
		return probe_data_find(data, arc->callee, PROBE_FUNCTION) &&
		       is_none_or(data, arc->caller, PROBE_FUNCTION);
	default:
		return probe_data_find(data, timer->thread, PROBE_THREAD);
	}
}

static struct error *keep_record(struct probe_data *data, uint32_t id, const void *bytes,
				 struct probe_record head)
{
	size_t size = head.units * PROBE_UNIT;

	if (!head.kind || head.kind >= ARRAY_SIZE(record_sizes))
		return NULL; /* a kind of a later release */

	void *copy = arena_copy(&data->copies, bytes, size);

	TRY_ALLOC(copy);
	if (size < record_sizes[head.kind] || !is_sound(data, copy, head.kind)) {
		data->damaged_bytes += size;
		return NULL;
	}
	TRY_ALLOC(vec_push(&data->entries, (struct probe_entry){ id, copy }));
	TRY_ALLOC(u64_map_set(&data->by_id, id, (uintptr_t)copy));
	return NULL;
}

struct error *probe_data_parse(const void *bytes, size_t size, struct probe_data *data)
{
	const struct probe_header *header = &data->header;
	struct reader r = reader_over(bytes, size);
	uint32_t id;

	TRY(parse_header(&r, data));
	for (id = header->first; id < header->end && reader_left(&r) >= PROBE_UNIT;) {
		struct reader ahead = r;
		struct probe_record head;

		memcpy(&head, r.next, sizeof(head));

		const void *record = read_bytes(&ahead, head.units * PROBE_UNIT);

		if (record && head.units && head.units <= PROBE_RECORD_UNITS_MAX &&
		    head.units <= header->end - id &&
		    (!(header->flags & PROBE_IS_SNAPSHOT) ||
		     head.checksum == probe_checksum(record, ahead.next, id))) {
			TRY(keep_record(data, id, record, head));
			id += head.units;
			r = ahead;
		} else {
			data->damaged_bytes += PROBE_UNIT;
			read_bytes(&r, PROBE_UNIT);
			id++;
		}
	}
	data->damaged_bytes += (uint64_t)(header->end - id) * PROBE_UNIT;
	return NULL;
}

static struct error *read_snapshot(const char *path, struct probe_data *data)
{
	CLEANUP(free_auto) char *bytes = NULL;
	AUTO(close) int fd = -1;
	size_t size;

	TRY(access_open_named(path, &fd));
	TRY(file_read_fd(fd, path, PROBE_SIZE_MAX, &bytes, &size));

	struct error *err = probe_data_parse(bytes, size, data);

	return err ? error_context(err, "cannot read %s", path) : NULL;
}

/* A report can come on the heels of a kill, before the keeper has noted the time of it. */
static bool read_live_header(int fd, struct probe_header *header)
{
	for (int waited_ms = 0;; waited_ms++) {
		if (pread(fd, header, sizeof(*header), 0) != sizeof(*header))
			return false;
		if (header->state != PROBE_RUNNING || waited_ms == KEEPER_WAIT_MS ||
		    !kill(header->pid, 0) || errno != ESRCH)
			return true;
		usleep(1000);
	}
}

/* Reads the memory that the process shares with its keeper, if that is what the pid leads to. */
static bool read_live(const struct probe_header *saved, struct probe_data *data)
{
	static const char memory_file[] = "/memfd:opprobe ";
	char path[64], target[sizeof(memory_file)] = "";
	struct probe_header header;
	AUTO(close) int fd = -1;

	snprintf(path, sizeof(path), "/proc/%u/fd/%u", saved->keeper_pid, saved->keeper_fd);
	if (readlink(path, target, sizeof(target) - 1) < 0 || strcmp(target, memory_file) != 0)
		return false;
	error_free(file_open_regular(path, 0, &fd));
	if (fd < 0 || !read_live_header(fd, &header) || header.run_id != saved->run_id ||
	    header.pid != saved->pid || header.end < saved->end ||
	    header.end > PROBE_SIZE_MAX / PROBE_UNIT)
		return false;

	size_t size = (size_t)header.end * PROBE_UNIT;
	CLEANUP(free_auto) char *bytes = malloc(size);

	if (!bytes || pread(fd, bytes, size, 0) != (ssize_t)size)
		return false;
	memcpy(bytes, &header, sizeof(header));

	AUTO(error_free) struct error *err = probe_data_parse(bytes, size, data);

	return !err;
}

struct error *probe_data_read(const char *path, struct probe_data *data)
{
	TRY(read_snapshot(path, data));

	struct probe_header saved = data->header;

	if (saved.state != PROBE_RUNNING || !saved.keeper_pid)
		return NULL;
	probe_data_free(data);
	if (read_live(&saved, data))
		return NULL;
	/* The keeper may have gone just now, and it saves before it goes. */
	probe_data_free(data);
	return read_snapshot(path, data);
}

void probe_data_free(struct probe_data *data)
{
	vec_free(&data->entries);
	u64_map_free(&data->by_id);
	arena_free(&data->copies);
	*data = (struct probe_data){};
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *session_list_probe_files(const char *directory, probe_file_list *list)
{
	AUTO(closedir) DIR *entries = opendir(directory);

	if (!entries && errno != ENOENT)
		return error_os(errno, "cannot read the session %s", directory);
	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		const char *suffix = strrchr(entry->d_name, '.');

		if (!suffix || strcasecmp(suffix, PROBE_FILE_SUFFIX) != 0)
			continue;
		TRY_ALLOC(vec_push(list, NULL));
		TRY_ALLOC(*vec_last(list) = text_printf("%s/%s", directory, entry->d_name));
	}
	vec_sort(list, compare_paths);
	return NULL;
}

void probe_file_list_free(probe_file_list *list)
{
	vec_for_each(path, list)
		free(*path);
	vec_free(list);
}
