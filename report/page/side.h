/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One profile on the page: the only one, or the old or new one of a comparison. */
#pragma once

#include "report/formats/json.h"
#include "report/page/tree.h"

#define PAGE_WAITS_MAX 100000

struct page_side {
	const struct profile *profile;
	const struct spec *spec;
	struct page_tree_map map;
	id_list frame_lines; /* by frame: its line in its function's listing, from 1; or empty */
	uint64_t bucket_us;  /* set by page_encode_cells() */
};

/* Appends the number of cells, and then each of their fields as a column. */
struct error *page_encode_cells(struct page_side *side, const struct page_tree *tree,
				struct buffer *columns);

/* The longest so many are on the page. */
static inline size_t page_wait_count(const struct profile *profile)
{
	return MIN(profile->waits.count, PAGE_WAITS_MAX);
}

/* Appends their number, and then each one's fields. */
void page_encode_waits(const struct page_side *side, const struct page_tree *tree,
		       struct buffer *columns);
/* Writes all else that the page needs to know of the side, as members of the open object. */
struct error *page_describe_side(struct json *json, const struct page_side *side,
				 const struct page_tree *tree);
/* Writes the options that a text report needs to agree with the page. */
struct error *page_describe_options(struct json *json, const struct request *request,
				    const struct profile *profile);
