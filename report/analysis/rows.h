/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of a table, with a cost in each column, before any format is chosen. */
#pragma once

#include "report/analysis/columns.h"

struct row;

/* Samples in whose stack `caller` is right above `callee`, counted each time that it is. */
struct arc {
	struct row *caller, *callee;
	struct cost cost[]; /* by column */
};

typedef VEC(struct row *) row_list;
typedef VEC(struct arc *) arc_list;

struct row {
	const struct profile *profile; /* whose ids these are */
	uint32_t id;		       /* from 1 */
	uint32_t pid, tid;	       /* ROWS_THREADS */
	uint32_t application;	       /* an image */
	uint32_t image;
	uint32_t function; /* 0 in the image summary, and for [truncated] in a tree */
	bool is_hidden;	   /* by -i or -e */
	bool follows_root; /* in a tree: it is shown if its root is */
	bool is_address;   /* one of ROWS_ADDRESSES */
	uint64_t address;
	struct source_line line; /* after rows_find_lines() */
	struct cost *self;	 /* by column */
	struct cost *inclusive;	 /* by column: with all that it called, each sample once */
	const struct cost *old;	 /* by column, in a differential table; NULL for a new function */
	row_list children;
	arc_list callers, callees;
	size_t last_cell; /* the last one added to `inclusive`, from 1 */
};

/* Set `columns` and zero the rest, then call one of the rows_by_ functions. */
struct rows {
	const struct columns *columns;
	const uint32_t *aliases; /* optional, by function: the one whose row it shares */
	bool prints_hidden;	 /* as callers and callees, or on the way to a row that is shown */
	row_list top;
	row_list all; /* by id, from 0 */
	struct intern_table ids;
	struct arena arena;
};

enum row_extra {
	ROWS_ADDRESSES = 1, /* each function's children; needs DETAIL_ADDRESSES */
	ROWS_INCLUSIVE = 2, /* this and the arcs need DETAIL_STACKS, and add rows for callers */
	ROWS_ARCS = 4,
	ROWS_THREADS = 8,	   /* apart for each thread, whose program is the application */
	ROWS_ANY_APPLICATION = 16, /* not apart for each application: that is 0 */
};

/* Applications. The children of each are its images, itself among them. */
struct error *rows_by_image(struct rows *rows);
/* Functions, apart for each application. */
struct error *rows_by_function(struct rows *rows, unsigned int extras);
/*
 * Takes hidden functions out of `top`. A table of their own samples alone passes its columns, whose
 * totals are then of what remains. Costs with callees need the whole total, and so NULL.
 */
void rows_drop_hidden(struct rows *rows, struct columns *remaining);
/* Then puts them under their images, and those under applications, or processes and threads. */
struct error *rows_group_functions(struct rows *rows, bool by_thread);
/* The tree of calls from the outermost function down, or inverted. Needs DETAIL_STACKS. */
struct error *rows_by_call_path(struct rows *rows, bool is_inverted);
void rows_free(struct rows *rows);

void rows_find_lines(struct rows *rows);
/* Last of all: makes the kernel's offsets link-time addresses, if its vmlinux is found. */
void rows_find_kernel_addresses(struct rows *rows);
/* Whether the cost in some column reaches the threshold's share of that column's total. */
bool rows_reach(const struct rows *rows, const struct cost *costs, const struct request *request);
void rows_apply_threshold(const struct rows *rows, row_list *list, bool by_inclusive,
			  const struct request *request);
/* When OProfile's layouts show the columns "image name" and "app name". */
bool rows_have_dependent_images(const struct rows *rows);
bool rows_have_several_applications(const struct rows *rows);

static inline const struct profile_function *row_function(const struct row *row)
{
	return &row->profile->functions.items[row->function];
}

static inline bool rows_may_print(const struct rows *rows, const struct row *row)
{
	return !row->is_hidden || rows->prints_hidden;
}

static inline const char *row_name(const struct row *row)
{
	return row->function ? row_function(row)->name : "[truncated]";
}
