// SPDX-License-Identifier: MIT
#include "probe/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/store.h"

static char directory[PATH_MAX];
static size_t session_dir_length;
static struct stat root;

int snapshot_choose_directory(void)
{
	const char *chosen = getenv("OPSCOPE_SESSION_DIR"), *name = getenv("OPPROBE_SESSION");
	size_t size = sizeof(directory);

	stat("/", &root);
	if (!chosen || !*chosen)
		chosen = "oprofile_data";
	if (*chosen != '/') {
		if (!getcwd(directory, size))
			return errno;
		append(directory, size, "/");
	}
	append(directory, size, chosen);
	session_dir_length = strlen(directory);
	append(directory, size, "/samples/");
	return append(directory, size, name && *name ? name : "current") ? 0 : ENAMETOOLONG;
}

const char *snapshot_directory(void)
{
	return directory;
}

/* Creates the parts of the path that lie after its first `known` bytes. */
static int open_directory(size_t known)
{
	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC), code = 0;

	if (fd >= 0 || errno != ENOENT)
		return fd;
	for (char *slash = directory + known; slash;) {
		slash = strchr(slash + 1, '/');
		if (slash)
			*slash = '\0';
		if (mkdir(directory, 0777) && errno != EEXIST && !code)
			code = errno;
		if (slash)
			*slash = '/';
	}
	fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && code)
		errno = code;
	return fd;
}

static uint32_t published_end(void)
{
	return __atomic_load_n(&store_header->end, __ATOMIC_ACQUIRE);
}

/* NULL at the end, or if a stray write of the program's has made nonsense of the size. */
static struct probe_record *record_at(uint32_t id, uint32_t end)
{
	struct probe_record *record = id < end ? store_record(id) : NULL;

	return record && record->units && record->units <= end - id ? record : NULL;
}

void snapshot_name_threads(void)
{
	struct probe_record *record;

	for (uint32_t id = store_header->first, end = published_end();
	     (record = record_at(id, end)); id += record->units) {
		struct probe_thread *thread = (void *)record;
		char path[64] = "/proc/";

		if (record->kind != PROBE_THREAD || thread->flags & PROBE_THREAD_ENDED)
			continue;
		append_number(path, sizeof(path), store_header->pid, 10);
		append(path, sizeof(path), "/task/");
		append_number(path, sizeof(path), thread->tid, 10);
		append(path, sizeof(path), "/comm");
		read_text(path, thread->name, sizeof(thread->name));
	}
}

static int write_all(int fd, const char *bytes, size_t size)
{
	while (fd >= 0 && size) {
		ssize_t written = write(fd, bytes, size);

		if (written <= 0)
			return written ? errno : EIO;
		bytes += written;
		size -= written;
	}
	return 0;
}

/* Each record is summed from a copy, as its thread goes on changing it. `fd` may be -1. */
static int write_store(int fd, uint32_t *digest)
{
	static _Alignas(PROBE_UNIT) char buffer[32 * 1024];
	struct probe_header *header = (void *)buffer;
	struct probe_record *record;
	uint32_t end = published_end();
	size_t held = sizeof(*header);
	int code = 0;

	*header = *store_header;
	header->end = end;
	header->flags |= PROBE_IS_SNAPSHOT;
	header->checksum = probe_checksum(&header->checksum, header + 1, 0);
	*digest = header->lost_calls + header->lost_intervals + header->state;
	for (uint32_t id = header->first; !code && (record = record_at(id, end));
	     id += record->units) {
		size_t size = record->units * PROBE_UNIT;

		if (size > sizeof(buffer))
			break;
		if (size > sizeof(buffer) - held) {
			code = write_all(fd, buffer, held);
			held = 0;
		}

		struct probe_record *copy = memcpy(buffer + held, record, size);

		held += size;
		copy->checksum = probe_checksum(&copy->checksum, buffer + held, id);
		*digest += copy->checksum;
	}
	return code ?: write_all(fd, buffer, held);
}

bool snapshot_is_stale(void)
{
	uint32_t digest;

	write_store(-1, &digest);
	return digest != store_header->saved_digest;
}

static int save_in(int at, enum snapshot_writer writer)
{
	char name[64] = "", draft[64] = "";
	uint32_t state = store_header->state, digest;

	append_number(name, sizeof(name), store_header->pid, 10);
	append(name, sizeof(name), "-");
	append_number(name, sizeof(name), store_header->run_id, 16);
	append(draft, sizeof(draft), name);
	append(draft, sizeof(draft), writer == BY_KEEPER ? ".keeper" : ".new");
	append(name, sizeof(name), PROBE_FILE_SUFFIX);

	int fd = openat(at, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return errno;

	int code = write_store(fd, &digest);

	/* Else a power cut could leave an empty file in place of a good one. */
	if (!code && writer == BY_KEEPER && state == PROBE_RUNNING)
		fdatasync(fd);
	if (close(fd) && !code)
		code = errno;
	if (!code && store_header->state != state)
		code = ESTALE; /* the program has exited meanwhile, and saved something newer */
	/* A run that is over, and was deleted, must not turn up in the session's next use. */
	if (!code && writer == BY_KEEPER && state != PROBE_RUNNING && faccessat(at, name, F_OK, 0))
		code = errno;
	if (!code && renameat(at, draft, at, name))
		code = errno;
	if (code)
		unlinkat(at, draft, 0);
	else
		store_header->saved_digest = digest;
	if (code == EFBIG)
		discard_signal(SIGXFSZ);
	return code;
}

int snapshot_save(enum snapshot_writer writer)
{
	struct stat root_now;

	/* After chroot() the path means another place, and only the keeper can reach ours. */
	if (stat("/", &root_now) || root_now.st_dev != root.st_dev ||
	    root_now.st_ino != root.st_ino)
		return EACCES;

	/* A session dir that was deleted is not brought back from behind the scenes. */
	int at = open_directory(writer == BY_KEEPER ? session_dir_length : 0);

	if (at < 0)
		return errno;

	int code = save_in(at, writer);

	close(at);
	return code;
}
