// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/session/summary.h"

#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/session/segment_reader.h"

struct error *session_summary_read(const char *directory, struct session_summary *summary)
{
	CLEANUP(segment_list_free) segment_list segments = {};
	bool is_dated = false;

	*summary = (struct session_summary){ .contents = session_survey(AT_FDCWD, directory) };
	localtime_r(&summary->contents.modified, &summary->date);
	error_free(session_list_segments(directory, &segments));
	vec_for_each(file, &segments) {
		AUTO(segment_reader_close) struct segment_reader *reader = NULL;

		error_free(segment_reader_open(file->path, &reader));
		if (!reader)
			continue;

		const struct session_run *run = segment_reader_run(reader);
		time_t start = run->zero_wall_ns / (int64_t)NSEC_PER_SEC + run->utc_offset_s;

		if (!is_dated && run->zero_wall_ns > 0)
			is_dated = gmtime_r(&start, &summary->date);
		if (*run->command) {
			TRY_ALLOC(summary->command = strdup(run->command));
			break;
		}
	}
	return NULL;
}

void session_summary_free(struct session_summary *summary)
{
	free(TAKE(summary->command));
}

/* The highest N among DATE_N, where DATE alone is 1. A lower one may be a removed session's. */
static struct error *find_last_of_second(int samples_fd, const char *samples_path, const char *date,
					 uint64_t *last)
{
	AUTO(closedir) DIR *entries = directory_open_at(samples_fd, ".", 0);

	*last = 0;
	if (!entries)
		return error_os(errno, "cannot read %s", samples_path);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (!text_starts_with(entry->d_name, date))
			continue;

		const char *rest = entry->d_name + strlen(date);
		uint64_t number = 1;

		if (!*rest || (*rest == '_' && text_to_u64(rest + 1, 10, &number)))
			*last = MAX(*last, number);
	}
	return NULL;
}

struct error *session_rename_by_date(int samples_fd, const char *samples_path, const char *name,
				     struct dated_name *dated)
{
	CLEANUP(session_summary_free) struct session_summary summary = {};
	AUTO(free) char *directory = text_printf("%s/%s", samples_path, name);
	struct dated_name chosen;

	TRY_ALLOC(directory);
	TRY(session_summary_read(directory, &summary));

	/* Without colons, which FAT refuses. */
	size_t length =
		strftime(chosen.text, sizeof(chosen.text), "%Y-%m-%d_%H-%M-%S", &summary.date);

	uint64_t last;

	TRY(find_last_of_second(samples_fd, samples_path, chosen.text, &last));
	if (last)
		snprintf(chosen.text + length, sizeof(chosen.text) - length, "_%" PRIu64, last + 1);
	if (renameat(samples_fd, name, samples_fd, chosen.text))
		return error_os(errno, "cannot rename %s to %s", directory, chosen.text);
	*dated = chosen;
	return NULL;
}
