/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of a table, with a cost in each column, before any format is chosen. */
#pragma once

#include "report/columns.h"

struct row;

/* Samples in whose stack `caller` is right above `callee`, counted each time that it is. */
struct arc {
	struct row *caller, *callee;
	struct cost cost[]; /* by column */
};

typedef VEC(struct row *) row_list;
typedef VEC(struct arc *) arc_list;

struct row {
	uint32_t id;	      /* from 1 */
	uint32_t application; /* an image */
	uint32_t image;
	uint32_t function; /* 0 in the image summary, and for [truncated] in a tree */
	uint64_t address;
	struct source_line line; /* after rows_find_lines() */
	struct cost *self;	 /* by column */
	struct cost *inclusive;	 /* by column: with all that it called, each sample once */
	row_list children;
	arc_list callers, callees;
	size_t last_cell; /* the last one added to `inclusive`, from 1 */
};

/* Set `columns` and zero the rest, then call one of the rows_by_ functions. */
struct rows {
	const struct columns *columns;
	row_list top;
	row_list all; /* by id, from 0 */
	struct intern_table ids;
	struct arena arena;
};

enum row_extra {
	ROWS_ADDRESSES = 1, /* each function's children; needs DETAIL_ADDRESSES */
	ROWS_INCLUSIVE = 2, /* this and the arcs need DETAIL_STACKS, and add rows for callers */
	ROWS_ARCS = 4,
};

/* Applications. The children of each are its images, itself among them. */
struct error *rows_by_image(struct rows *rows);
/* Functions, apart for each application. Hidden ones are not in `top`. */
struct error *rows_by_function(struct rows *rows, unsigned int extras);
/* The tree of calls from the outermost function down, or inverted. Needs DETAIL_STACKS. */
struct error *rows_by_call_path(struct rows *rows, bool is_inverted);
void rows_free(struct rows *rows);

void rows_find_lines(struct rows *rows);
/* True if a column's cost reaches `percent` of that column's total. */
bool rows_reach(const struct rows *rows, const struct cost *costs, double percent);
/* When OProfile's layouts show the columns "image name" and "app name". */
bool rows_have_dependent_images(const struct rows *rows);
bool rows_have_several_applications(const struct rows *rows);

static inline const char *row_name(const struct rows *rows, const struct row *row)
{
	return row->function ? rows->columns->profile->functions.items[row->function].name :
			       "[truncated]";
}
