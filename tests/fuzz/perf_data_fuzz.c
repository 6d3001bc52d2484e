// SPDX-License-Identifier: GPL-2.0-or-later
/* Any perf.data is refused, or becomes a session that reads back without damage. */
#include <fcntl.h>

#include "daemon/import/import.h"
#include "lib/base/text.h"
#include "lib/session/directory.h"
#include "lib/session/segment_reader.h"
#include "tests/fuzz/support.h"

static void read_back(const char *path)
{
	AUTO(segment_reader_close) struct segment_reader *reader = NULL;
	const struct segment_block *block;

	REQUIRE(succeeded(segment_reader_open(path, &reader)));
	do
		REQUIRE(succeeded(segment_reader_next(reader, &block)));
	while (block);
	REQUIRE(!segment_reader_damage(reader)->bytes);
}

static bool import(struct reader file, const char *directory)
{
	const struct import_options options = { .session.directory = directory,
						.notifier = &quiet_notifier };
	AUTO(import_close) struct import *job = NULL;
	struct recording_totals totals;

	return succeeded(import_open(&file, 1, &options, &job)) &&
	       succeeded(import_run(job, &totals));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(free) char *directory = text_printf("%s/current", scratch_directory());
	CLEANUP(segment_list_free) segment_list segments = { 0 };

	if (import(reader_over(data, size), directory)) {
		REQUIRE(succeeded(session_list_segments(directory, &segments)));
		vec_for_each(segment, &segments)
			read_back(segment->path);
	}
	REQUIRE(succeeded(session_remove_at(AT_FDCWD, directory, directory)));
	return 0;
}
