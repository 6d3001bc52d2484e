// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/record/pacer.h"

#include <sched.h>

#include "lib/base/file.h"

#define BACKLOG_SIZE_MAX (64 * 1024 * 1024)
#define MEMORY_PER_BACKLOG_BYTE 16
#define CROWDED_PARTS 32
#define FILLING_PARTS 4
#define SAMPLES_TO_JUDGE 32
/* Then even a step that takes more than its half second's budget is made, and paid off later. */
#define OVERDUE_NS (5 * NSEC_PER_SEC)
#define OVERDUE_FILL 0.75
#define SPARE_SLICE_NS (10 * NSEC_PER_MSEC)

struct error *pacer_init(struct pacer *pacer, struct collector *collector, struct budget *budget)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	cpu_set_t allowed;

	*pacer = (struct pacer){
		.collector = collector,
		.backlog = collector_backlog(collector),
		.budget = budget,
		.cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed),
	};
	if (budget->percent >= 100)
		return NULL;
	return collector_open_backlog(collector,
				      MIN(memory / MEMORY_PER_BACKLOG_BYTE, BACKLOG_SIZE_MAX));
}

static bool is_overdue(const struct backlog *backlog)
{
	return backlog->first &&
	       (clock_ns(CLOCK_MONOTONIC) - backlog_oldest(backlog) > OVERDUE_NS ||
		backlog->size > backlog->size_max * OVERDUE_FILL);
}

void pacer_begin_round(struct pacer *pacer)
{
	pacer->backlog->allowance_ns = pacer->budget->credit_ns;
	pacer->backlog->allowed = is_overdue(pacer->backlog) ? WORK_ANY : WORK_SLICE;
}

uint64_t pacer_end_round(struct pacer *pacer)
{
	uint64_t spent_ns = pacer->budget->credit_ns - pacer->backlog->allowance_ns;

	pacer->budget->credit_ns -= spent_ns;
	if (pacer->backlog->offered >= SAMPLES_TO_JUDGE) {
		pacer->is_filling = pacer->backlog->kept > pacer->backlog->offered / FILLING_PARTS;
		pacer->backlog->offered = pacer->backlog->kept = 0;
	}
	return spent_ns;
}

/* Whether every task that is ready to run, the recorder included, has a CPU. */
static bool has_cpu_to_spare(const struct pacer *pacer)
{
	char line[128];

	if (!file_read_line(line, sizeof(line), "/proc/loadavg"))
		return false;

	/* The fourth field is RUNNABLE/ALL. */
	const char *slash = strchr(line, '/');
	const char *field = slash ? memrchr(line, ' ', slash - line) : NULL;

	return field && strtoul(field, NULL, 10) <= pacer->cpus;
}

static struct error *work_on_spare_cpu(struct pacer *pacer)
{
	struct backlog *backlog = pacer->backlog;

	backlog->allowance_ns = SPARE_SLICE_NS;
	backlog->allowed = WORK_ANY;
	TRY(collector_work_off(pacer->collector));

	uint64_t spent_ns = SPARE_SLICE_NS - backlog->allowance_ns;

	/* A task that has woken meanwhile may have waited for all of that. */
	if (has_cpu_to_spare(pacer)) {
		pacer->spare_ns += spent_ns;
		pacer->is_hurrying = backlog->first;
	} else {
		pacer->budget->credit_ns -= spent_ns;
	}
	return NULL;
}

void pacer_earn(struct pacer *pacer, uint64_t routine_ns, uint64_t elapsed_ns)
{
	budget_earn_credit(pacer->budget, routine_ns, elapsed_ns, pacer->cpus,
			   is_overdue(pacer->backlog));
}

struct error *pacer_work(struct pacer *pacer)
{
	pacer->is_hurrying = false;
	if (!pacer->backlog->first)
		return NULL;
	if (has_cpu_to_spare(pacer))
		return work_on_spare_cpu(pacer);
	pacer_begin_round(pacer);
	TRY(collector_work_off(pacer->collector));
	pacer_end_round(pacer);
	return NULL;
}

bool pacer_is_crowded(const struct pacer *pacer)
{
	const struct backlog *backlog = pacer->backlog;

	if (!backlog->first || pacer->is_hurrying)
		return false;
	return pacer->budget->is_exceeded ||
	       (backlog->size > backlog->size_max / CROWDED_PARTS && pacer->is_filling);
}
