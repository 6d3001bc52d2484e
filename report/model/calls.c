// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/model/calls.h"

const char *calls_clock_name(enum probe_clock clock)
{
	static const char *const names[] = { "wall", "cpu", "cycles", "none", "custom" };

	return names[clock];
}

const char *calls_unit(enum probe_clock clock)
{
	return clock == PROBE_CLOCK_NONE ? "" : clock == PROBE_CLOCK_CYCLES ? "cycles" : "ns";
}

const char *calls_at_least(unsigned int doubts)
{
	static const char *const words[] = { "", "count", "time", "count time" };

	return words[doubts & (DOUBT_COUNT | DOUBT_TIME)];
}

void calls_destroy(struct calls *calls)
{
	if (!calls)
		return;
	profile_destroy(calls->code);
	vec_free(&calls->sessions);
	vec_free(&calls->files);
	vec_free(&calls->images);
	vec_free(&calls->processes);
	vec_free(&calls->groups);
	vec_free(&calls->functions);
	vec_free(&calls->arcs);
	vec_free(&calls->timers);
	arena_free(&calls->strings);
	free(calls);
}
