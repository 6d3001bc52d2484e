// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/tracepoint.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>

#include "events/names.h"
#include "events/table.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* The mount calls of Linux 5.2, which older headers lack. Every architecture of ours agrees. */
#define CALL_FSOPEN 430
#define CALL_FSCONFIG 431
#define CALL_FSMOUNT 432
#define CONFIG_CREATE 6
#define CLOSE_ON_EXEC 1

#define USUAL_PLACE "/sys/kernel/tracing"
#define LIST_FILE "available_events"
#define ID_KEY "\nID: "
#define TEXT_MAX (4 << 20)

static int prepared_mount = -1;

/* A mount that is attached nowhere, and ends with its descriptor. */
static int mount_privately(void)
{
	AUTO(close) int context = syscall(CALL_FSOPEN, "tracefs", CLOSE_ON_EXEC);

	if (context < 0 || syscall(CALL_FSCONFIG, context, CONFIG_CREATE, NULL, NULL, 0))
		return -1;
	return syscall(CALL_FSMOUNT, context, CLOSE_ON_EXEC, 0);
}

/* Sets errno to EACCES if it is mounted but closed to us, else to ENOENT. */
static int open_mounted(const char *root)
{
	static const char *const places[] = { USUAL_PLACE, "/sys/kernel/debug/tracing" };
	int cause = ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s%s", root, places[i]);

		AUTO(close) int directory = open(path, O_PATH | O_CLOEXEC);

		if (directory < 0)
			continue;
		if (!faccessat(directory, LIST_FILE, R_OK, 0))
			return take_fd(&directory);
		cause = errno == ENOENT ? cause : EACCES;
	}
	errno = cause;
	return -1;
}

void tracepoints_prepare(void)
{
	/* Before Linux 6.1, a further mount resets the mode that an administrator has given it. */
	AUTO(close) int mounted = open_mounted("");

	if (mounted < 0 && prepared_mount < 0)
		prepared_mount = mount_privately();
}

static struct error *with_access_hint(struct error *err)
{
	return error_hint(err, "run as root, or let a group of yours read it: "
			       "sudo mount -o remount,mode=750,gid=GROUP " USUAL_PLACE);
}

/* `root` is that of a machine, and "" for the running one. */
static struct error *open_tracefs(const char *root, int *fd)
{
	*fd = open_mounted(root);
	if (*fd >= 0)
		return NULL;
	if (errno == EACCES)
		return with_access_hint(error_os(EACCES, "cannot read tracefs"));
	if (!*root)
		*fd = prepared_mount >= 0 ? fcntl(prepared_mount, F_DUPFD_CLOEXEC, 0) :
					    mount_privately();
	if (*fd >= 0)
		return NULL;
	if (errno == ENODEV)
		return error_hint(error_new("this kernel has no tracepoints"),
				  "build it with CONFIG_FTRACE and CONFIG_ENABLE_DEFAULT_TRACERS");
	return error_hint(error_new("tracefs is not mounted"),
			  "%smount it: sudo mount -t tracefs tracefs " USUAL_PLACE,
			  geteuid() ? "run as root, or " : "");
}

static struct error *read_text(int tracefs, const char *path, char **text)
{
	AUTO(close) int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return file_read_fd(fd, path, TEXT_MAX, text, NULL);

	struct error *err = error_os(errno, "cannot read %s in tracefs", path);

	if (err->os_code == EPERM)
		return error_hint(err,
				  "a kernel in lockdown=confidentiality hides its tracepoints");
	return err->os_code == EACCES ? with_access_hint(err) : err;
}

static struct error *read_format(int tracefs, const char *name, char **text)
{
	char path[2 * EVENT_NAME_MAX];
	int subsystem = (int)strcspn(name, ":");

	snprintf(path, sizeof(path), "events/%.*s/%s/format", subsystem, name,
		 name + subsystem + 1);
	return read_text(tracefs, path, text);
}

static struct error *open_tracefs_of(const struct machine *machine, int *fd)
{
	if (!machine->live && !*machine->root)
		return error_hint(error_new("tracepoints belong to a kernel, and not to a core"),
				  "leave out --cpu-type");
	return open_tracefs(machine->root, fd);
}

struct error *tracepoints_list(const struct machine *machine, char **lines)
{
	AUTO(close) int tracefs = -1;

	TRY(open_tracefs_of(machine, &tracefs));
	return read_text(tracefs, LIST_FILE, lines);
}

/* The list leaves out ftrace's own events, such as the one that every function call fires. */
static bool take_spelling(const char *lines, char name[EVENT_NAME_MAX])
{
	for (char listed[WORD_MAX]; next_line(&lines, listed);) {
		if (names_equal(listed, name)) {
			snprintf(name, EVENT_NAME_MAX, "%s", listed);
			return true;
		}
	}
	return false;
}

static struct error *unknown_error(const char *lines, const char *name)
{
	struct error *err = event_error_unknown(name);
	char nearest[4 * EVENT_NAME_MAX];

	names_suggest_among(lines, name, nearest, sizeof(nearest));
	if (strpbrk(name, "*?["))
		return error_hint(err,
				  "name each tracepoint; ophelp --list-tracepoints '%s' lists them",
				  name);
	if (nearest[0])
		return error_hint(err, "did you mean %s? ophelp --list-tracepoints lists all",
				  nearest);
	return error_hint(err, "ophelp --list-tracepoints lists this kernel's tracepoints; "
			       "those of a module exist only while it is loaded");
}

static uint64_t number_after(const char *format, const char *key)
{
	const char *found = strstr(format, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

struct error *tracepoint_find(const struct machine *machine, char name[EVENT_NAME_MAX],
			      struct tracepoint *out)
{
	AUTO(close) int tracefs = -1;
	AUTO(free) char *lines = NULL;
	AUTO(free) char *format = NULL;
	struct error *err =
		open_tracefs_of(machine, &tracefs) ?: read_text(tracefs, LIST_FILE, &lines);

	if (err)
		return error_context(err, "Cannot look up the tracepoint %s", name);
	if (!take_spelling(lines, name))
		return unknown_error(lines, name);
	TRY(read_format(tracefs, name, &format));
	TRY_ALLOC(format);
	*out = (struct tracepoint){ number_after(format, ID_KEY), strstr(format, " __probe_") };
	return NULL;
}

bool tracepoint_find_field(const char *name, const char *field, uint64_t *id, uint32_t *offset)
{
	AUTO(close) int tracefs = -1;
	AUTO(free) char *format = NULL;
	AUTO(error_free)
	struct error *err = open_tracefs("", &tracefs) ?: read_format(tracefs, name, &format);
	char key[48];

	if (err || !format)
		return false;
	snprintf(key, sizeof(key), " %s;\toffset:", field);
	*id = number_after(format, ID_KEY);
	*offset = number_after(format, key);
	return *id && *offset;
}

bool tracepoint_counts_nanoseconds(const char *name)
{
	return text_starts_with(name, "sched:sched_stat_");
}

const char *tracepoint_description(const char *name)
{
	return tracepoint_counts_nanoseconds(name) ? "Nanoseconds that the scheduler reports" :
						     "Hits of the kernel's tracepoint";
}
