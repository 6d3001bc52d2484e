// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/session/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/session/format.h"
#include "probe/format.h"

static bool parse_segment_name(const char *name, uint32_t *number)
{
	size_t digits = strspn(name, "0123456789");

	*number = strtoul(name, NULL, 10);
	/* FAT may hand the name back in upper case. */
	return digits >= 8 && digits <= 9 && !strcasecmp(name + digits, ".seg");
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(((const struct segment_file *)a)->number,
		       ((const struct segment_file *)b)->number);
}

struct error *session_list_segments(const char *directory, segment_list *list)
{
	CLEANUP(segment_list_free) segment_list found = { 0 };
	AUTO(closedir) DIR *entries = opendir(directory);

	if (!entries && errno != ENOENT)
		return error_os(errno, "cannot read the session %s", directory);
	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		struct segment_file file = { 0 };
		struct stat status;

		/* A capped recording deletes old segments while we look. */
		if (!parse_segment_name(entry->d_name, &file.number) ||
		    fstatat(dirfd(entries), entry->d_name, &status, 0))
			continue;
		file.size = status.st_size;
		TRY_ALLOC(vec_push(&found, file));
		TRY_ALLOC(vec_last(&found)->path = text_printf("%s/%s", directory, entry->d_name));
	}
	vec_sort(&found, compare_numbers);
	*list = found;
	found = (segment_list){ 0 };
	return NULL;
}

void segment_list_free(segment_list *list)
{
	vec_for_each(file, list)
		free(file->path);
	vec_free(list);
}

/* What follows PID-RUN in the name of a probe file or its draft, or NULL. */
static const char *probe_suffix(const char *name)
{
	size_t digits = strspn(name, "0123456789");
	size_t hex = digits && name[digits] == '-' ?
			     strspn(name + digits + 1, "0123456789abcdefABCDEF") :
			     0;

	return hex ? name + digits + 1 + hex : NULL;
}

bool session_is_data_name(const char *name)
{
	uint32_t number;

	return parse_segment_name(name, &number) ||
	       !strcasecmp(probe_suffix(name) ?: "", PROBE_FILE_SUFFIX);
}

/* A damaged file is still ours: a power cut may leave it short or zeroed, and a bit may flip. */
static bool has_our_contents(int at, const char *name)
{
	static const char zeros[SEGMENT_HEADER_SIZE + 4];
	char start[sizeof(zeros) + 1];
	ssize_t size = file_read_start(at, name, start, sizeof(start));

	/* A system-wide session is closed to other users. */
	if (size < 0)
		return errno == EACCES;

	struct reader marker = reader_over(start + SEGMENT_HEADER_SIZE, 4);
	size_t compared = MIN((size_t)size, sizeof(SEGMENT_MAGIC));

	return !memcmp(start, SEGMENT_MAGIC, compared) || !memcmp(start, PROBE_MAGIC, compared) ||
	       !memcmp(start, zeros, sizeof(zeros)) || read_le32(&marker) == BLOCK_MARKER;
}

bool session_is_data_file(int at, const char *name)
{
	return session_is_data_name(name) && has_our_contents(at, name);
}

/* What we write in a session besides its data. */
static bool is_own_extra(int at, const char *name)
{
	const char *suffix = probe_suffix(name) ?: "";

	if (!strcmp(suffix, ".new") || !strcmp(suffix, ".keeper"))
		return has_our_contents(at, name);
	return !strcmp(name, SEGMENT_DRAFT_NAME) || !strcmp(name, SEGMENT_TRIMMED_NAME) ||
	       !strcmp(name, SESSION_EXPIRY_NAME);
}

struct session_contents session_survey(int at, const char *name)
{
	AUTO(closedir) DIR *entries = directory_open_at(at, name, 0);
	struct session_contents contents = { .is_unreadable = !entries && errno != ENOENT &&
							      errno != ENOTDIR };

	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		const char *file = entry->d_name;
		struct stat status;

		if (!strcmp(file, ".") || !strcmp(file, "..") || is_own_extra(dirfd(entries), file))
			continue;
		contents.other_files += !session_is_data_file(dirfd(entries), file);
		/* Reports go by the name alone. */
		if (session_is_data_name(file) && !fstatat(dirfd(entries), file, &status, 0)) {
			contents.data_files++;
			contents.size += status.st_size;
			contents.modified = MAX(contents.modified, status.st_mtime);
		}
	}
	return contents;
}

struct error *session_remove_at(int at, const char *name, const char *path)
{
	/* Root may do this in another user's directory: never delete through a link. */
	AUTO(closedir) DIR *entries = directory_open_at(at, name, O_NOFOLLOW);

	if (!entries)
		return errno == ENOENT ? NULL :
					 error_os(errno, "cannot delete the session %s", path);
	for (struct dirent *entry; (entry = readdir(entries));) {
		int fd = dirfd(entries);

		if ((session_is_data_file(fd, entry->d_name) || is_own_extra(fd, entry->d_name)) &&
		    unlinkat(fd, entry->d_name, 0) && errno != ENOENT)
			return error_os(errno, "cannot delete %s/%s", path, entry->d_name);
	}
	if (unlinkat(at, name, AT_REMOVEDIR) && errno != ENOTEMPTY && errno != EEXIST)
		return error_os(errno, "cannot delete the session %s", path);
	return NULL;
}

/* A shared lock stops nobody, and unlike a flock() it can be seen without being taken. */
void session_mark_as_recording(int directory_fd)
{
	fcntl(directory_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
}

enum recording_mark session_recording_mark(const char *directory)
{
	AUTO(close) int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock))
		return MARK_UNKNOWN;
	return lock.l_type == F_UNLCK ? MARK_ABSENT : MARK_PRESENT;
}
