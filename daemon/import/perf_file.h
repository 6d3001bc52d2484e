/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a perf.data file says of its recording: everything but the samples and the tasks. */
#pragma once

#include "daemon/collect/binary_cache.h"
#include "daemon/import/deferred.h"
#include "daemon/import/stream.h"
#include "lib/base/intern.h"

struct file_event {
	struct perf_event_attr attr;
	struct perf_layout layout;
	const char *name; /* or NULL */
	bool has_samples;
	bool lacks_cpus; /* nothing tells on which CPU some of them were taken */
};

/* One that two features list is here twice. */
struct file_pmu {
	const char *name;
	uint32_t number;  /* as in an event's type, or 0 */
	const char *cpus; /* 0-3,6 for that of one type of core among several, or NULL */
};

#define CPU_NOT_TOLD UINT32_MAX

/* simpleperf's kinds of file. */
enum listed_kind {
	LISTED_KERNEL,
	LISTED_MODULE,
	LISTED_ELF,
	LISTED_DEX,
	LISTED_SYMBOL_MAP,
};

#define OFFSET_UNKNOWN UINT64_MAX

/* A file that the header gives a build ID or symbols for. */
struct listed_file {
	struct image_id id;
	bool has_several_ids; /* as in containers: which mapping has which is not told */
	uint32_t kind;	      /* enum listed_kind; this and the rest are from simpleperf */
	uint64_t code_address, code_offset; /* of its first executable segment */
	symbol_list symbols;
};

struct kernel_mapping {
	uint64_t start, size, offset;
	const char *path;
};

struct perf_file {
	VEC(struct reader) streams; /* of records */
	VEC(struct file_event) events;
	struct u64_map event_of_id;  /* its index + 1 */
	struct u64_map cpu_of_id;    /* its number + 1 */
	struct u64_map event_places; /* pairs of an event's index and a CPU that it was opened on */
	deferred_list deferred;
	struct intern_table listed_paths;
	VEC(struct listed_file *) listed; /* by path id - 1 */
	VEC(struct kernel_mapping) kernel_mappings;

	/* NULL or 0 where the file does not say. */
	const char *host, *kernel_release, *arch, *cpu_description, *command;
	VEC(struct file_pmu) pmus;
	uint32_t cpu_count;
	bool has_one_cpu; /* by the header; otherwise the count may only be of those seen */
	uint64_t wall_ns,
		wall_at; /* the time of day at one time of the records; 0 for their last */

	uint16_t kernel_machine;
	uint64_t first_time, last_time, sample_count;
	bool is_from_simpleperf, is_in_parts, is_damaged, has_hardware_trace;
	struct arena arena;
};

/*
 * Reads the header, and the records once. The first of `parts` is the file; any others are the
 * data.N of a directory. They must outlive *file, which is zeroed, and freed also after a failure.
 */
struct error *perf_file_read(struct perf_file *file, const struct reader *parts, size_t part_count);
void perf_file_free(struct perf_file *file);

/* The event that wrote one of the kernel's records. NULL for a sample of an unknown one. */
struct file_event *perf_file_event_of(const struct perf_file *file,
				      const struct perf_record *record);
uint32_t perf_file_cpu_of(const struct perf_file *file, const struct file_event *event,
			  const struct perf_sample *sample); /* or CPU_NOT_TOLD */
const struct listed_file *perf_file_listed(const struct perf_file *file, const char *path);
/* From the body of a sample; 0 if its event records none. */
uint64_t perf_file_ip_of(const struct file_event *event, struct reader in);
