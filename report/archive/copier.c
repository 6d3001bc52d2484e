// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/archive/copier.h"

#include <errno.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define CHUNK_SIZE (128 * 1024)

void copier_free(struct copier *copier)
{
	output_tree_close(&copier->tree);
	intern_table_free(&copier->names);
}

bool copier_has(const struct copier *copier, const char *name)
{
	return intern_find(&copier->names, name, strlen(name));
}

/* Up to `size`, since a daemon may be appending. */
static struct error *copy_bytes(int fd, const char *path, off_t size, struct output_file *output)
{
	AUTO(free) char *chunk = malloc(CHUNK_SIZE);

	TRY_ALLOC(chunk);
	for (off_t done = 0; done < size;) {
		ssize_t got = pread(fd, chunk, MIN(size - done, CHUNK_SIZE), done);

		if (got < 0)
			return error_os(errno, "cannot read %s", path);
		if (!got)
			return error_new("%s was cut short while it was copied", path);
		TRY(file_write_all(fileno(output->out), chunk, got, output->path));
		done += got;
	}
	return NULL;
}

static struct error *copy(struct copier *copier, int fd, const char *path, const char *name)
{
	CLEANUP(output_file_discard) struct output_file output = {};
	struct stat status;

	if (fstat(fd, &status))
		return error_os(errno, "cannot read %s", path);
	TRY(output_file_create(&copier->tree, name, status.st_mode | S_IRUSR | S_IWUSR, &output));
	if (output_file_replaces(&output, &status))
		return NULL;
	TRY(copy_bytes(fd, path, status.st_size, &output));

	/* Not every user or file system can do these, and the copy is good without them. */
	futimens(fileno(output.out), (struct timespec[]){ status.st_atim, status.st_mtim });
	(void)!fchown(fileno(output.out), status.st_uid, status.st_gid);
	return output_file_commit(&output);
}

/* Sets `must_copy` to false for a name that is taken, and when only listing. */
static struct error *claim(struct copier *copier, const char *path, const char *name,
			   bool *must_copy)
{
	*must_copy = false;
	if (copier_has(copier, name))
		return NULL;
	TRY_ALLOC(intern_string(&copier->names, name));
	*must_copy = copier->tree.path;
	if (!*must_copy && path) {
		text_print_safely(stdout, path);
		fputc('\n', stdout);
	}
	return NULL;
}

struct error *copier_add_file(struct copier *copier, const char *path, const char *name)
{
	AUTO(close) int fd = -1;
	bool must_copy;

	TRY(file_open_regular(path, 0, &fd));
	TRY(claim(copier, path, name, &must_copy));
	return must_copy ? copy(copier, fd, path, name) : NULL;
}

struct error *copier_add_elf(struct copier *copier, const struct elf_file *file, const char *name)
{
	CLEANUP(output_file_discard) struct output_file output = {};
	bool is_on_disk = file->map.fd >= 0, must_copy;

	TRY(claim(copier, is_on_disk ? file->path : NULL, name, &must_copy));
	if (!must_copy)
		return NULL;
	if (is_on_disk)
		return copy(copier, file->map.fd, file->path, name);
	TRY(output_file_create(&copier->tree, name, 0644, &output));
	fwrite(file->map.bytes, 1, file->map.size, output.out);
	return output_file_commit(&output);
}
