/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The metrics that follow from the counts of ocount. */
#pragma once

#include "cli/count/count_table.h"

/* For each part of the table and each type of core that ran. */
struct error *count_metrics_print(const struct count_table *table, const struct counting *counting,
				  const struct metric_sets *sets, FILE *out);
