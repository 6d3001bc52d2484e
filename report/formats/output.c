// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/output.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/users.h"
#include "lib/session/directory.h"
#include "lib/session/format.h"
#include "lib/session/probe_reader.h"

#define SESSION_FILE "a file of a session"

static const struct {
	const char *bytes;
	size_t size;
	const char *kind;
} signatures[] = {
	{ ELFMAG, SELFMAG, "a program, a library or a debug file" },
	{ "!<arch>\n", 8, "a static library" },
	{ "#!/", 3, "a script" },
	{ SEGMENT_MAGIC, sizeof(SEGMENT_MAGIC), SESSION_FILE },
	{ PROBE_MAGIC, sizeof(PROBE_MAGIC), SESSION_FILE },
	{ "PERFILE2", 8, "a recording of perf" },
};

static const char *const source_suffixes[] = {
	".c",	".h",	".cc",	".cpp", ".cxx", ".C",	".hh",	".hpp",	 ".hxx",
	".inl", ".inc", ".def", ".tcc", ".ipp", ".S",	".s",	".asm",	 ".rs",
	".go",	".py",	".lua", ".zig", ".f",	".f90", ".adb", ".java",
};

static bool is_in_session_dir(const char *real)
{
	AUTO(free) char *samples = text_printf("%.*ssamples", path_directory_length(real), real);

	if (text_ends_with(real, "/" SESSION_LOCK_NAME))
		return samples && !access(samples, F_OK);
	return text_ends_with(real, "/samples/" DAEMON_LOG_NAME) ||
	       text_ends_with(real, "/samples/" OPERF_LOG_NAME);
}

/* What the file at `path` is, if it must not be replaced. */
static const char *precious_kind(const char *path)
{
	AUTO(free) char *real = realpath(path, NULL);
	char start[16];

	/* A new file of such a name would be read as a damaged part of the session. */
	if (session_is_data_name(text_base_name(real ?: path)) || (real && is_in_session_dir(real)))
		return SESSION_FILE;

	ssize_t size = real ? file_read_start(AT_FDCWD, real, start, sizeof(start)) : 0;

	if (size <= 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if ((size_t)size >= signatures[i].size &&
		    !memcmp(start, signatures[i].bytes, signatures[i].size))
			return signatures[i].kind;
	for (size_t i = 0; i < ARRAY_SIZE(source_suffixes); i++)
		if (text_ends_with(real, source_suffixes[i]))
			return "a source file";
	return NULL;
}

static struct error *check(const char *path, bool *is_link)
{
	const char *kind = precious_kind(path);
	struct stat status;

	*is_link = !lstat(path, &status) && S_ISLNK(status.st_mode);
	if (*is_link && !geteuid() && !user_is_trusted(status.st_uid))
		return error_hint(
			error_new("%s is a link that belongs to user %u, so root will not "
				  "write through it",
				  path, (unsigned int)status.st_uid),
			"name another file for the output");
	if (kind)
		return error_hint(error_new("will not overwrite %s: it is %s", path, kind),
				  "name another file for the output");
	return NULL;
}

struct error *output_check(const char *path)
{
	bool is_link;

	return check(path, &is_link);
}

struct error *output_open(const char *path, FILE **file)
{
	bool is_link;

	TRY(check(path, &is_link));

	AUTO(close)
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW), 0666);

	if (fd < 0 || !(*file = fdopen(fd, "w")))
		return error_os(errno, "cannot create %s", path);
	take_fd(&fd);
	return NULL;
}

struct error *output_close(FILE *file, const char *path, bool has_failed)
{
	int failure = fflush(file) || ferror(file) ? errno ?: EIO : 0;
	off_t size = lseek(fileno(file), 0, SEEK_CUR);
	bool keeps_old = !size && (has_failed || failure);

	if (size >= 0 && !keeps_old && ftruncate(fileno(file), size) && errno != EINVAL)
		failure = failure ?: errno;
	if (fclose(file))
		failure = failure ?: errno;
	return failure && failure != EPIPE ? error_os(failure, "cannot write %s", path) : NULL;
}
