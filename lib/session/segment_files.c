// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/session/segment_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* A segment gets its name once it has its first block, so a reader never meets it without. */
#define UNNAMED_SEGMENT "next.tmp"

static struct error *with_remedy(struct error *err)
{
	switch (err->os_code) {
	case ENOSPC:
	case EDQUOT:
		return error_hint(
			err,
			"what was written stays readable; free some space, or record with --max-size or another --session-dir");
	case EROFS:
	case EACCES:
	case EPERM:
		return error_hint(err, "choose a writable place with --session-dir");
	default:
		return err;
	}
}

static void hand_to_owner(const struct segment_files *files, int fd)
{
	/* FAT and some network file systems have no owners, and a session must work there too. */
	if (files->options.owner && fchown(fd, files->options.owner, -1))
		return;
}

static struct error *make_directory(const struct session_writer_options *options)
{
	const char *path = options->directory;
	mode_t mode = options->is_private ? 0755 : 0777;

	if (!options->parent_fd)
		return make_directories(path, mode);
	if (mkdirat(*options->parent_fd, text_base_name(path), mode) && errno != EEXIST)
		return error_os(errno, "cannot create the directory %s", path);
	return NULL;
}

struct error *segment_files_open(struct segment_files *files,
				 const struct session_writer_options *options)
{
	const char *path = options->directory;

	*files = (struct segment_files){ .options = *options, .directory_fd = -1, .fd = -1 };

	struct error *err = make_directory(options);

	if (err)
		return with_remedy(err);
	files->directory_fd = openat(options->parent_fd ? *options->parent_fd : AT_FDCWD,
				     options->parent_fd ? text_base_name(path) : path,
				     O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (files->directory_fd < 0 && (errno == ELOOP || errno == ENOTDIR))
		return error_hint(error_new("%s is a symbolic link", path),
				  "remove it, and name the real place with --session-dir");
	if (files->directory_fd < 0)
		return with_remedy(error_os(errno, "cannot open %s", path));
	TRY(session_list_segments(path, &files->list));
	if (!files->list.count)
		hand_to_owner(files, files->directory_fd);
	vec_for_each(file, &files->list) {
		files->total_size += file->size;
		files->synced = file->number + 1;
	}
	return NULL;
}

void segment_files_close(struct segment_files *files)
{
	close_auto(&files->fd);
	close_auto(&files->directory_fd);
	segment_list_free(&files->list);
}

static struct error *make_room(struct segment_files *files, size_t size)
{
	uint64_t cap = files->options.max_size;

	while (cap && files->total_size + size > cap && files->list.count > 1) {
		struct segment_file *oldest = files->list.items;

		if (unlinkat(files->directory_fd, text_base_name(oldest->path), 0) &&
		    errno != ENOENT)
			return with_remedy(error_os(errno, "cannot delete %s", oldest->path));
		files->total_size -= oldest->size;
		files->dropped_any = true;
		free(oldest->path);
		memmove(oldest, oldest + 1, --files->list.count * sizeof(*oldest));
	}
	return NULL;
}

/* A file system that errors have turned read-only may still take writes to a file that is open. */
static struct error *check_writable(const struct segment_files *files)
{
	struct statvfs file_system;

	if (fstatvfs(files->fd, &file_system) || !(file_system.f_flag & ST_RDONLY))
		return NULL;
	return with_remedy(error_os(EROFS, "cannot write to %s", files->options.directory));
}

struct error *segment_files_append(struct segment_files *files, const struct buffer *block)
{
	TRY(check_writable(files));
	TRY(make_room(files, block->bytes.count));

	struct segment_file *file = vec_last(&files->list);
	struct error *err =
		file_write_all(files->fd, block->bytes.items, block->bytes.count, file->path);

	if (err) {
		/* If this fails too, readers will still stop at the part that was written. */
		if (ftruncate(files->fd, file->size))
			err = error_context(err, "the last block is incomplete");
		return with_remedy(err);
	}
	file->size += block->bytes.count;
	files->total_size += block->bytes.count;
	return NULL;
}

struct error *segment_files_add(struct segment_files *files, const struct buffer *start)
{
	struct segment_file next = { .number = 1 };
	int directory = files->directory_fd;

	if (files->list.count)
		next.number = vec_last(&files->list)->number + 1;
	TRY_ALLOC(vec_reserve(&files->list, files->list.count + 1));
	TRY_ALLOC(next.path = text_printf("%s/" SEGMENT_NAME_FORMAT, files->options.directory,
					  next.number));
	files->list.items[files->list.count++] = next;

	close_auto(&files->fd);
	unlinkat(directory, UNNAMED_SEGMENT, 0);
	files->fd = openat(directory, UNNAMED_SEGMENT,
			   O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC,
			   files->options.is_private ? 0600 : 0666);
	if (files->fd < 0)
		return with_remedy(error_os(errno, "cannot create %s", next.path));
	hand_to_owner(files, files->fd);

	struct error *err = segment_files_append(files, start);

	if (!err && renameat(directory, UNNAMED_SEGMENT, directory, text_base_name(next.path)))
		err = with_remedy(error_os(errno, "cannot create %s", next.path));
	if (err)
		unlinkat(directory, UNNAMED_SEGMENT, 0);
	return err;
}

/* Some file systems cannot sync, or not a directory; there is no more that we can do on those. */
static bool sync_at(int directory, const char *name)
{
	AUTO(close)
	int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 || !fsync(fd) || errno == EINVAL || errno == ENOTSUP;
}

struct error *segment_files_sync(struct segment_files *files)
{
	struct segment_file *current = vec_last(&files->list);

	if (fsync(files->fd) && errno != EINVAL)
		return with_remedy(error_os(errno, "cannot write to %s", current->path));
	vec_for_each(file, &files->list)
		if (file != current && file->number + 1 >= files->synced &&
		    !sync_at(files->directory_fd, text_base_name(file->path)))
			return with_remedy(error_os(errno, "cannot write to %s", file->path));
	if (files->synced > current->number)
		return NULL;
	/* The file is new, and the directories above it may be. */
	if (!sync_at(files->directory_fd, ".") || !sync_at(files->directory_fd, "..") ||
	    !sync_at(files->directory_fd, "../.."))
		return with_remedy(error_os(errno, "cannot write to %s", files->options.directory));
	files->synced = current->number + 1;
	return NULL;
}
