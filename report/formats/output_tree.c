// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/output_tree.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/base/access.h"
#include "lib/base/file.h"
#include "lib/base/path.h"
#include "lib/base/text.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

struct error *output_tree_open(struct output_tree *tree, const char *path)
{
	struct stat status, root;

	TRY(make_directories(path, 0777));

	AUTO(close) int fd = open(path, DIRECTORY_FLAGS);

	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, "cannot write in %s", path);
	if (!stat("/", &root) && is_same_file(&status, &root))
		return error_hint(error_new("the output directory cannot be /"),
				  "that would replace the originals; name a new directory");
	*tree = (struct output_tree){ path, take_fd(&fd) };
	return NULL;
}

void output_tree_close(struct output_tree *tree)
{
	if (tree->path)
		close(tree->fd);
}

/* Relative, and without "." or "..". NULL when memory runs out. */
static char *confine(const char *name)
{
	char *path = text_printf("/%s", name);

	if (!path)
		return NULL;
	path_tidy(path);
	return memmove(path, path + 1, strlen(path));
}

static struct error *enter(const struct output_tree *tree, const char *whole, const char *name,
			   int *fd)
{
	AUTO(close) int parent = take_fd(fd);
	struct stat status;

	if (mkdirat(parent, name, 0777) && errno != EEXIST)
		return error_os(errno, "cannot create %s/%s", tree->path, whole);
	*fd = openat(parent, name, DIRECTORY_FLAGS | O_NOFOLLOW);
	if (*fd >= 0)
		return NULL;

	int code = errno;

	if (!fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISLNK(status.st_mode))
		return error_hint(error_new("%s/%s is a symbolic link, and is not followed",
					    tree->path, whole),
				  "remove it, or name an empty directory");
	return error_os(code, "cannot write in %s/%s", tree->path, whole);
}

struct error *output_tree_directory(const struct output_tree *tree, const char *name, int *out)
{
	AUTO(free) char *path = confine(name);
	AUTO(close) int fd = openat(tree->fd, ".", DIRECTORY_FLAGS);

	TRY_ALLOC(path);
	if (fd < 0)
		return error_os(errno, "cannot write in %s", tree->path);
	for (char *part = path; *part;) {
		char *end = strchrnul(part, '/'), separator = *end;

		*end = '\0';
		TRY(enter(tree, path, part, &fd));
		*end = separator;
		part = end + !!separator;
	}
	*out = take_fd(&fd);
	return NULL;
}

bool output_tree_holds(const struct output_tree *tree, const char *name, int *fd)
{
	AUTO(free) char *path = confine(name);
	struct stat status;

	*fd = -1;
	if (!path)
		return true;
	if (fstatat(tree->fd, path, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOTDIR;
	if (S_ISLNK(status.st_mode))
		return false;
	error_free(file_open_regular_at(tree->fd, path, path, O_NOFOLLOW, fd));
	return true;
}

mode_t output_mode_for(const char *original, const struct stat *status)
{
	const struct authors everyone = { { ANY_USER }, 1 };
	mode_t mode = (status->st_mode & 0777) | S_IRUSR | S_IWUSR;
	AUTO(close) int fd = -1;

	error_free(access_open(NULL, &everyone, original, &fd));
	return fd < 0 ? mode & S_IRWXU : mode;
}

struct error *output_file_create(const struct output_tree *tree, const char *name, mode_t mode,
				 struct output_file *file)
{
	AUTO(free) char *path = confine(name);

	*file = (struct output_file){ .directory = -1 };
	TRY_ALLOC(path && (file->path = text_printf("%s/%s", tree->path, path)));
	if (!*path)
		return error_new("'%s' is no name for a file", name);
	path[path_directory_length(path)] = '\0';
	TRY(output_tree_directory(tree, path, &file->directory));
	snprintf(file->temporary, sizeof(file->temporary), ".opscope-%d", getpid());
	unlinkat(file->directory, file->temporary, 0);

	AUTO(close)
	int fd = openat(file->directory, file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			mode & 0777);

	if (fd < 0 || !(file->out = fdopen(fd, "w")))
		return error_os(errno, "cannot create %s", file->path);
	take_fd(&fd);
	return NULL;
}

bool output_file_replaces(const struct output_file *file, const struct stat *status)
{
	struct stat old;

	return !fstatat(file->directory, text_base_name(file->path), &old, AT_SYMLINK_NOFOLLOW) &&
	       is_same_file(&old, status);
}

struct error *output_file_commit(struct output_file *file)
{
	if (fflush(file->out) || ferror(file->out) || fclose(TAKE(file->out)) ||
	    renameat(file->directory, file->temporary, file->directory, text_base_name(file->path)))
		return error_os(errno, "cannot write %s", file->path);
	*file->temporary = '\0';
	return NULL;
}

void output_file_discard(struct output_file *file)
{
	if (!file->path)
		return;
	if (file->out)
		fclose(file->out);
	if (*file->temporary)
		unlinkat(file->directory, file->temporary, 0);
	close_auto(&file->directory);
	free(file->path);
}
