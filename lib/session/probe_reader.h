/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what libopprobe wrote: one file for each process. docs/probe-format.md has its bytes. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "probe/format.h"

struct probe_entry {
	uint32_t id;
	const struct probe_record *record;
};

/*
 * Each record has the size of its kind, its strings end, and each id in it is that of an earlier
 * record of the right kind, or 0 where that is allowed. Zeroed is empty.
 */
struct probe_data {
	struct probe_header header;
	VEC(struct probe_entry) entries;
	uint64_t damaged_bytes; /* missing, corrupt, or depending on such */
	struct u64_map by_id;
	struct arena copies;
};

/* These two fill zeroed `data`, which is to be freed also after a failure. */
struct error *probe_data_parse(const void *bytes, size_t size, struct probe_data *data);
/* If the process still runs on this machine, this gives its latest data. */
struct error *probe_data_read(const char *path, struct probe_data *data);
void probe_data_free(struct probe_data *data);

/* NULL unless `id` is that of a record of this kind. */
const void *probe_data_find(const struct probe_data *data, uint32_t id,
			    enum probe_record_kind kind);
/* The length of a tick: in nanoseconds, or 1 for cycles. */
double probe_data_tick(const struct probe_data *data);

typedef VEC(char *) probe_file_list;

/* The paths of the session's probe files, sorted; none if there is no such directory. */
struct error *session_list_probe_files(const char *directory, probe_file_list *list);
void probe_file_list_free(probe_file_list *list);
