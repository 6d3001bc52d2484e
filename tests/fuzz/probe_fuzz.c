// SPDX-License-Identifier: GPL-2.0-or-later
/* Any probe file is refused or reported. */
#include <zlib.h>

#include "lib/session/probe_reader.h"
#include "tests/fuzz/reporting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct view *const views[] = { &view_calls };
	CLEANUP(probe_data_free) struct probe_data probes = { 0 };

	if (!succeeded(probe_data_parse(data, size, &probes)))
		return 0;
	vec_for_each(entry, &probes.entries)
		REQUIRE(probe_data_find(&probes, entry->id, entry->record->kind) == entry->record);
	/* The report would look for the file's process on this machine. */
	if (probes.header.state == PROBE_RUNNING)
		return 0;
	scratch_file("samples/current/1" PROBE_FILE_SUFFIX, data, size);
	report_scratch_session(views, ARRAY_SIZE(views), crc32(0, data, size));
	return 0;
}
