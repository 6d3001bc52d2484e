// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/session/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/text.h"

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

struct error *session_remove(const char *directory)
{
	CLEANUP(segment_list_free) segment_list segments = { 0 };
	/* Root may do this in another user's directory: never delete through a link. */
	AUTO(close) int fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? NULL :
					 error_os(errno, "cannot delete the session %s", directory);
	TRY(session_list_segments(directory, &segments));
	vec_for_each(file, &segments)
		if (unlinkat(fd, text_base_name(file->path), 0) && errno != ENOENT)
			return error_os(errno, "cannot delete %s", file->path);
	if (rmdir(directory) && errno != ENOTEMPTY && errno != EEXIST)
		return error_os(errno, "cannot delete the session %s", directory);
	return NULL;
}
