// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/input.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define PART_PREFIX "data."

static struct error *add_part(struct import_input *input, int fd, const char *name)
{
	struct mapped_file *file = arena_alloc(&input->arena, sizeof(*file));
	struct stat status;

	TRY_ALLOC(file && vec_push(&input->files, file));
	if (fstat(fd, &status))
		return error_os(errno, "cannot read %s", name);
	if (status.st_size)
		TRY(mapped_file_open(file, fd, name));
	TRY_ALLOC(vec_push(&input->parts, reader_over(file->bytes, file->size)));
	input->written_ns = MAX(input->written_ns,
				status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec);
	return NULL;
}

/* The records are read twice, and may be more than fits in memory. */
static struct error *add_pipe(struct import_input *input, int fd, const char *name)
{
	AUTO(free) char *path = text_printf("%s/opimport.XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	char bytes[65536];

	TRY_ALLOC(path);

	AUTO(close) int copy = mkostemp(path, O_CLOEXEC);

	if (copy < 0 || unlink(path))
		return error_hint(error_os(errno, "cannot create %s", path),
				  "set TMPDIR to a directory with room for the recording");
	for (ssize_t got; (got = read(fd, bytes, sizeof(bytes)));) {
		if (got < 0 && errno != EINTR)
			return error_os(errno, "cannot read %s", name);
		TRY(file_write_all(copy, bytes, MAX(got, 0), path));
	}
	return add_part(input, copy, name);
}

static struct error *add_member(struct import_input *input, const char *directory, const char *name)
{
	AUTO(free) char *path = text_printf("%s/%s", directory, name);
	AUTO(close) int fd = -1;

	TRY_ALLOC(path);
	TRY(file_open_regular(path, 0, &fd));
	return add_part(input, fd, path);
}

static struct error *add_directory(struct import_input *input, const char *path)
{
	AUTO(closedir) DIR *entries = opendir(path);

	if (!entries)
		return error_os(errno, "cannot read %s", path);
	TRY(add_member(input, path, "data"));
	for (struct dirent *entry; (entry = readdir(entries));) {
		uint64_t number;

		if (text_starts_with(entry->d_name, PART_PREFIX) &&
		    text_to_u64(entry->d_name + strlen(PART_PREFIX), 10, &number))
			TRY(add_member(input, path, entry->d_name));
	}
	return NULL;
}

struct error *import_input_open(struct import_input *input, const char *path)
{
	AUTO(close)
	int fd =
		strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : dup(STDIN_FILENO);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, "cannot open %s", path);
	if (S_ISDIR(status.st_mode))
		return add_directory(input, path);
	if (S_ISREG(status.st_mode))
		return add_part(input, fd, path);
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return error_new("%s is neither a file nor a pipe", path);
	return add_pipe(input, fd, path);
}

void import_input_close(struct import_input *input)
{
	vec_for_each(file, &input->files)
		mapped_file_close(*file);
	vec_free(&input->files);
	vec_free(&input->parts);
	arena_free(&input->arena);
}
