// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/import.h"

#include <inttypes.h>

#include "daemon/collect/lifecycle.h"
#include "daemon/import/replay.h"
#include "lib/base/text.h"

struct import {
	const struct import_options *options;
	struct perf_file file;
	struct import_description description;

	/* What the collector is given. */
	struct import_origin origin;
	struct machine machine;
	struct event_set events;
	struct recording_options recording;
	struct collector *collector;
};

static struct error *check_samples(const struct import *import)
{
	const struct perf_file *file = &import->file;

	if (file->sample_count && import->description.run.event_count)
		return NULL;
	if (file->has_hardware_trace)
		return error_hint(error_new("it holds a hardware trace, and no samples"),
				  "perf inject --itrace makes samples of it");
	return error_new(file->is_damaged ? "it is cut short or damaged before its first sample" :
					    "it holds no samples");
}

static bool samples_by_clock(const struct session_run *run)
{
	for (uint32_t i = 0; i < run->event_count; i++)
		if (run->events[i].unit == UNIT_NANOSECONDS)
			return true;
	return false;
}

struct error *import_open(const struct reader *parts, size_t part_count,
			  const struct import_options *options, struct import **out)
{
	AUTO(import_close) struct import *import = calloc(1, sizeof(*import));

	TRY_ALLOC(import);
	import->options = import->origin.files.options = options;
	import->origin.files.file = &import->file;
	TRY(perf_file_read(&import->file, parts, part_count));
	TRY(import_describe(&import->file, options, &import->description));
	TRY(check_samples(import));
	TRY(import_kernel_init(&import->origin.kernel, &import->origin.files));

	import->origin.origin = origin_imported(!samples_by_clock(&import->description.run));
	import->origin.now = import->file.first_time;
	import->machine.kernel_machine = import->file.kernel_machine;
	import->machine.cpu_count = import->description.run.cpu_count;
	import->events.count = import->description.run.event_count;
	import->recording = (struct recording_options){
		.machine = &import->machine,
		.events = &import->events,
		.callgraph_depth = import->description.run.callgraph_depth,
		.session = options->session,
		.notifier = options->notifier,
	};
	*out = TAKE(import);
	return NULL;
}

void import_close(struct import *import)
{
	if (!import)
		return;
	collector_destroy(import->collector);
	import_kernel_free(&import->origin.kernel);
	import_files_free(&import->origin.files);
	import_description_free(&import->description);
	perf_file_free(&import->file);
	free(import);
}

/* Tells it now, and leaves it in the session for every report. */
static PRINTF(2, 3) struct error *warn(struct import *import, const char *format, ...)
{
	AUTO(free) char *text = FORMAT_ARGUMENTS(format);

	TRY_ALLOC(text);
	notify(import->options->notifier, "warning: %s", text);
	return collector_note_now(import->collector, NOTE_WARNING, 0, text);
}

static const char *and_others(const struct name_tally *tally, char text[32])
{
	snprintf(text, 32, " and %zu more", tally->count - 1);
	return tally->count > 1 ? text : "";
}

static struct error *tell_of_gaps(struct import *import, const struct replay_gaps *gaps)
{
	const struct name_tally *missing = &import->origin.files.missing,
				*unverified = &import->origin.files.unverified;
	const struct notifier *notifier = import->options->notifier;
	char others[32];

	if (import->file.is_damaged)
		TRY(warn(import,
			 "the imported file was cut short or damaged; this is what came before"));
	if (gaps->damaged_samples)
		TRY(warn(import,
			 "%" PRIu64 " samples of the imported file were damaged, and are left out",
			 gaps->damaged_samples));
	if (import->file.has_hardware_trace)
		TRY(warn(import, "the hardware trace in the imported file is left out"));
	if (unverified->count)
		TRY(warn(
			import,
			"perf recorded no build ID for %s%s, so the names there, marked with ?, and their callers are right only if the file given is the build that ran; perf record --buildid-mmap avoids this",
			unverified->first, and_others(unverified, others)));
	if (missing->count)
		notify(notifier,
		       "warning: no names or callers for %s%s; import again with --root or --image-path (--verbose lists the files)",
		       missing->first, and_others(missing, others));
	if (import->origin.kernel.was_hit && !import->origin.kernel.has_names)
		notify(notifier,
		       "warning: no names for the kernel; import again with --kallsyms or --vmlinux");
	if (import->description.run.cpu_count > import->file.cpu_count)
		notify(notifier,
		       "note: without perf record --sample-cpu, the CPU of a sample is unknown");
	return NULL;
}

struct error *import_run(struct import *import, struct recording_totals *totals)
{
	struct replay_gaps gaps = { 0 };
	uint64_t wall_ns = import->description.run.zero_wall_ns;

	TRY(collector_create(&import->recording, &import->origin.origin, 0, &import->collector));
	TRY(collector_open_session(import->collector, &import->description.run));
	/* An appended run keeps the session's time zero, and so needs a date of its own. */
	if (wall_ns)
		TRY(collector_note_now(import->collector, NOTE_CLOCK, wall_ns, "0"));
	TRY(import_replay(&import->file, &import->description, &import->origin, import->collector,
			  &gaps));
	TRY_ALLOC(!import->origin.files.is_out_of_memory);
	/* The last samples may be the first to need some file. */
	TRY(collector_tidy(import->collector, 0));
	TRY(tell_of_gaps(import, &gaps));
	TRY(collector_note_now(import->collector, NOTE_END, 0, NULL));
	TRY(collector_flush(import->collector, false));
	*totals = *collector_totals(import->collector);
	return NULL;
}
