/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --ratios: one event against another, for each function and core type. Types are never mixed. */
#pragma once

#include "report/analysis/order.h"
#include "report/model/report.h"

/* Instructions per cycle, or an event per thousand instructions or cycles. */
struct ratio {
	const char *title;
	uint32_t core_type;
	uint32_t numerator, denominator; /* columns */
	double scale;
};

struct ratios {
	struct columns columns; /* by core type */
	struct rows rows;
	struct cost *totals;	/* by column */
	VEC(struct ratio) list; /* those of one core type stand together */
	struct arena strings;
};

/* Fails, saying why, if the events allow no ratio. Free the result also after a failure. */
struct error *ratios_make(struct ratios *ratios, const struct report *report);
void ratios_free(struct ratios *ratios);

/* The functions that ran on the core type of `ratio`, by the cost in its denominator. */
struct error *ratios_list_rows(const struct ratios *ratios, const struct report *report,
			       const struct ratio *ratio, row_list *list);

enum ratio_quality {
	RATIO_NOT_AVAILABLE, /* this core type lacks the event */
	RATIO_UNDEFINED,     /* no sample fell in the denominator */
	RATIO_ROUGH,	     /* of so few samples that it may be off by 20% or more */
	RATIO_GOOD,
};

/* `costs` is by column. Sets *value from RATIO_ROUGH up. */
enum ratio_quality ratio_of(const struct ratios *ratios, const struct ratio *ratio,
			    const struct cost *costs, double *value);

static inline const struct cost *ratio_costs(const struct report *report, const struct row *row)
{
	return report->layout->inclusive ? row->inclusive : row->self;
}
