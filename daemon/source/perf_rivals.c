// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_rivals.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/file.h"

/* A line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH, with no controllers for version 2. */
static bool is_cpu_cgroup(const char *line)
{
	const char *first_version = strstr(line, ":cpu:") ?: strstr(line, ":cpu,");
	char weight[PATH_MAX];

	if (first_version)
		return strcmp(strchr(first_version + 1, ':') ?: "", ":/\n") != 0;
	if (strncmp(line, "0::/", 4) != 0)
		return false;
	snprintf(weight, sizeof(weight), "/sys/fs/cgroup/%.*s/cpu.weight",
		 (int)strcspn(line + 4, "/\n"), line + 4);
	return !access(weight, F_OK);
}

/* Autogroups apply only outside the CPU controller's cgroups, and systemd often puts users in one.
 */
bool sessions_share_fairly(void)
{
	AUTO(free) char *line = NULL;
	size_t size = 0;
	int64_t is_enabled;

	if (!file_read_number(&is_enabled, "/proc/sys/kernel/sched_autogroup_enabled") ||
	    !is_enabled)
		return false;

	AUTO(fclose) FILE *groups = fopen("/proc/self/cgroup", "re");

	while (groups && getline(&line, &size, groups) > 0)
		if (is_cpu_cgroup(line))
			return false;
	return true;
}

struct rivals rivals_open(void)
{
	cpu_set_t allowed;

	return (struct rivals){
		.loadavg_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
		.cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed),
	};
}

void rivals_close(struct rivals *rivals)
{
	close_auto(&rivals->loadavg_fd);
}

uint32_t rivals_count(const struct rivals *rivals)
{
	char line[128] = "";

	if (rivals->loadavg_fd < 0 || pread(rivals->loadavg_fd, line, sizeof(line) - 1, 0) < 0)
		return 0;

	/* The fourth field is RUNNABLE/ALL. */
	const char *field = memrchr(line, ' ', strcspn(line, "/"));

	return field ? strtoul(field, NULL, 10) / rivals->cpus : 0;
}
