// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/unwatched.h"

#include "daemon/collect/procfs.h"

#define PROCESSES_MAX 4096

void unwatched_free(struct unwatched *unwatched)
{
	vec_free(&unwatched->processes);
}

void unwatched_add(struct unwatched *unwatched, uint32_t pid, uint64_t time)
{
	if (unwatched->processes.count < PROCESSES_MAX)
		(void)vec_push(&unwatched->processes, (struct unwatched_process){ pid, time, 0 });
}

void unwatched_look(struct unwatched *unwatched, uint64_t now)
{
	size_t kept = 0;

	vec_for_each(process, &unwatched->processes) {
		struct task_stat stat;
		struct task_usage usage;

		if (!procfs_read_stat(process->pid, process->pid, &stat) || stat.is_exiting ||
		    !procfs_read_usage(process->pid, &usage))
			continue;

		uint64_t gained_ns =
			task_usage_ns(usage) - MIN(task_usage_ns(usage), process->used_ns);

		/* The first figure includes what the process did while it had counters. */
		if (!process->used_ns)
			gained_ns = MIN(gained_ns, now - MIN(now, process->since));
		unwatched->used_ns += gained_ns;
		unwatched->processes.items[kept++] =
			(struct unwatched_process){ process->pid, now, task_usage_ns(usage) };
	}
	unwatched->processes.count = kept;
}
