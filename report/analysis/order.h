/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The order of rows. It is total, and free of the locale, so a report is the same everywhere. */
#pragma once

#include "report/analysis/rows.h"

enum sort_key {
	SORT_SAMPLE, /* descending; the others ascend */
	SORT_IMAGE,
	SORT_APPLICATION,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_VMA,
	SORT_KEY_COUNT,
};

/* Keys that are not listed break ties, in the order of the enum. Zeroed is by samples. */
struct order {
	uint8_t keys[SORT_KEY_COUNT];
	size_t key_count;
	uint32_t first_column; /* the one that SORT_SAMPLE looks at first */
	bool is_reversed;
	bool by_inclusive;  /* SORT_SAMPLE looks at the inclusive cost first */
	bool by_full_paths; /* of images and source files */
};

extern const struct order order_by_address;

/* Adds the keys of a --sort list. */
struct error *order_parse(struct order *order, const char *list);
void order_rows(const struct order *order, const struct rows *rows, row_list *list);
/* Callers by ascending cost and callees by descending: the hottest are next to the function. */
void order_arcs(const struct rows *rows, struct row *row);
/* Descending, from the first column on. */
int order_costs(const struct rows *rows, const struct cost *a, const struct cost *b);
