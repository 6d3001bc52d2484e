// SPDX-License-Identifier: GPL-2.0-or-later
/* Which figures a gap in the data leaves in doubt. Nothing tells which rows it would have had. */
#include "report/load/call_sums.h"

#define INCOMPLETE (DOUBT_COUNT | DOUBT_TIME)

void doubts_add_file(struct call_group *group, const struct probe_data *data)
{
	const struct probe_header *header = &data->header;
	unsigned int doubts = 0;

	if (data->damaged_bytes || sums_is_unfinished(header))
		doubts |= INCOMPLETE;
	if (header->flags & PROBE_CLOCK_FAILED)
		doubts |= DOUBT_TIME | DOUBT_LENGTH;
	group->function_doubts |= doubts | (header->lost_calls ? INCOMPLETE : 0);
	group->timer_doubts |= doubts | (header->lost_intervals ? INCOMPLETE : 0);
}

void doubts_finish(struct sums *sums)
{
	struct calls *calls = sums->calls;
	unsigned int of_all = calls->lacks_a_file ? INCOMPLETE : 0;
	unsigned int possible = calls->clock == PROBE_CLOCK_NONE ? DOUBT_COUNT : ~0U;

	vec_for_each(function, &calls->functions)
		if (!function->image && !function->address && function->calls)
			calls->groups.items[function->group].function_doubts |= INCOMPLETE;
	vec_for_each(group, &calls->groups) {
		group->function_doubts |= of_all | sums->merged.function_doubts;
		group->timer_doubts |= of_all | sums->merged.timer_doubts;
	}
	vec_for_each(function, &calls->functions) {
		function->doubts |= calls->groups.items[function->group].function_doubts;
		function->doubts &= possible;
	}
	vec_for_each(timer, &calls->timers) {
		timer->doubts = calls->groups.items[timer->group].timer_doubts |
				(timer->is_shared ? INCOMPLETE | DOUBT_LENGTH : 0);
		timer->doubts &= possible;
	}
}
