/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OProfile's differential table: each function's share in NEW, against its share in OLD. */
#pragma once

#include "report/analysis/ranking.h"

/*
 * Gives the rows of the new profile their old costs, and appends the rows that are gone: those
 * belong to the baseline. Then it hides rows whose shares changed by less than the threshold.
 */
struct error *difference_apply(struct ranking *ranking, const struct report *report);

/* 100 x (new share - old share) / old share, for a row that had samples in that column. */
double difference_percent(const struct ranking *ranking, const struct row *row, size_t column);

static inline bool difference_is_gone(const struct ranking *ranking, const struct row *row)
{
	return row->profile != ranking->columns.profile;
}
