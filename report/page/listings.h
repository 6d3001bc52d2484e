/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source or assembly that the page shows for a function. */
#pragma once

#include "report/model/report.h"
#include "report/page/side.h"

/*
 * Writes `listings`, for the hottest functions whose binaries are found, as far as there is room,
 * and fills the side's `frame_lines`.
 */
struct error *page_write_listings(struct json *json, struct page_side *side,
				  const struct report *report);
