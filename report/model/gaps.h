/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a reader must know before trusting a report. A clean session has nothing to tell. */
#pragma once

#include "report/model/profile.h"

/* Losses, damage, silent events, and how the samples were taken are always told. So can be: */
enum gap_kind {
	GAPS_OF_CORES = 1,  /* each core type's share of each event, where there are several */
	GAPS_OF_STACKS = 2, /* cut stacks, for a report that shows callers */
	GAPS_OF_NAMES = 4,  /* images that hold a share of the samples in code without names */
	GAPS_OF_FUNCTIONS = GAPS_OF_CORES | GAPS_OF_NAMES,
	GAPS_ALL = GAPS_OF_FUNCTIONS | GAPS_OF_STACKS,
	GAPS_SMALL = 8, /* also those under 1%, which the table of --health has in any case */
};

#define GAP_RANK_REMARK 1.0 /* of a note that puts no figure in doubt */

struct gap {
	double percent; /* of the profile that it bears on, or a rank where that is unknown */
	size_t number;
	const char *text;
};

struct gap_list {
	VEC(struct gap) worst_first;
	/* Private. */
	unsigned int kinds;
	bool has_failed;
	struct arena strings;
};

/* Fills a zeroed list, which is to be freed also after a failure. */
struct error *gaps_list(const struct profile *profile, unsigned int kinds, struct gap_list *gaps);
void gap_list_free(struct gap_list *gaps);

struct error *gaps_tell(const struct profile *profile, unsigned int kinds,
			const struct notifier *notifier);

/* For a view that shows only one event. */
void gaps_tell_other_events(const struct profile *profile, uint32_t shown,
			    const struct notifier *notifier);
