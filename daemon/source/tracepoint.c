// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/tracepoint.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

/* The mount calls of Linux 5.2, which older headers lack. Every architecture of ours agrees. */
#define CALL_FSOPEN 430
#define CALL_FSCONFIG 431
#define CALL_FSMOUNT 432
#define CONFIG_CREATE 6
#define CLOSE_ON_EXEC 1

/* A mount that is attached nowhere, and ends with its descriptor. */
static int mount_privately(void)
{
	AUTO(close) int context = syscall(CALL_FSOPEN, "tracefs", CLOSE_ON_EXEC);

	if (context < 0 || syscall(CALL_FSCONFIG, context, CONFIG_CREATE, NULL, NULL, 0))
		return -1;
	return syscall(CALL_FSMOUNT, context, CLOSE_ON_EXEC, 0);
}

static ssize_t read_format(int tracefs, const char *name, char *text, size_t size)
{
	char path[96];

	snprintf(path, sizeof(path), "events/%s/format", name);

	AUTO(close) int directory = tracefs;
	AUTO(close) int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -1 : read(fd, text, size);
}

bool tracepoint_find(const char *name, const char *field, uint64_t *id, uint32_t *offset)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	char text[2048], key[48];
	ssize_t size = -1;

	for (size_t i = 0; i < ARRAY_SIZE(places) && size <= 0; i++)
		size = read_format(open(places[i], O_PATH | O_CLOEXEC), name, text,
				   sizeof(text) - 1);
	if (size <= 0)
		size = read_format(mount_privately(), name, text, sizeof(text) - 1);
	if (size <= 0)
		return false;
	text[size] = '\0';
	snprintf(key, sizeof(key), " %s;\toffset:", field);

	const char *id_text = strstr(text, "\nID: "), *offset_text = strstr(text, key);

	if (!id_text || !offset_text)
		return false;
	*id = strtoull(id_text + strlen("\nID: "), NULL, 10);
	*offset = strtoul(offset_text + strlen(key), NULL, 10);
	return true;
}
