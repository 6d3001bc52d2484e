/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One run of opreport: load what the request selects, tell its gaps, and hand it to the writer of
 * the chosen view and format. To add one, write it in report/write/ and give it a row in
 * report/writers.c.
 */
#pragma once

#include "report/analysis/order.h"
#include "report/load/catalog.h"

enum view {
	VIEW_IMAGES,
	VIEW_SYMBOLS,
	VIEW_CALLGRAPH,
	VIEW_TREE,
	VIEW_RATIOS,
	VIEW_DIFFERENCE, /* OProfile's -l { } { } */
	VIEW_COMPARISON,
	VIEW_HEALTH,
	VIEW_WAITS,
	VIEW_CALLS, /* of probe data, as the next is */
	VIEW_CALLS_GRAPH,
	VIEW_ACTIVITY,
	VIEW_SESSIONS,
	VIEW_LIVE,  /* has no writer: the command draws it again and again */
	VIEW_WHOLE, /* of a format that holds the whole profile, whatever table is asked for */
};

/* What to show, and how. */
struct layout {
	enum view view;
	const char *format;
	const char *output_path;  /* NULL for stdout */
	const char *command_line; /* for formats that quote it */
	struct order order;
	bool details, debug_info, show_address, accumulated, inclusive;
	bool long_filenames, no_header, global_percent;
	bool is_inverted;     /* VIEW_TREE */
	uint64_t interval_us; /* of --activity or --live; 0 if none was given */
};

static inline bool view_is_of_calls(enum view view)
{
	return view == VIEW_CALLS || view == VIEW_CALLS_GRAPH;
}

static inline bool layout_counts_callees(const struct layout *layout)
{
	return layout->inclusive || layout->view == VIEW_CALLGRAPH || layout->view == VIEW_TREE;
}

/* All that a writer sees. */
struct report {
	const struct request *request;
	const struct layout *layout;
	const struct notifier *notifier;
	const struct profile *profile;
	const struct profile *baseline;		    /* OLD of `{ OLD } { NEW }`, or NULL */
	const struct calls *calls, *baseline_calls; /* in their place, for probe data */
	const struct catalog *catalog;		    /* the same, for VIEW_SESSIONS */
	FILE *out;				    /* the caller checks it for errors */
};

struct writer {
	const char *format;
	enum view view;
	bool takes_baseline;
	bool takes_calls; /* shows probe data beside the samples, or without any */
	struct profile_needs needs;
	/* Optional: adds what depends on the options. */
	void (*adjust_needs)(const struct layout *layout, struct profile_needs *needs);
	struct error *(*write)(const struct report *report);
};

/* The error says which formats there are. */
struct error *writer_find(const struct layout *layout, const struct writer **writer);

struct error *report_run(const struct request *request, const struct layout *layout,
			 const struct notifier *notifier);

/* For a view that shows only one event. */
void report_tell_other_events(const struct report *report, uint32_t shown);

/* An image's name, in full under --long-filenames. */
static inline const char *report_image_name(const struct report *report,
					    const struct profile *profile, uint32_t image)
{
	if (!image)
		return "-";
	return report->layout->long_filenames ? profile->images.items[image].name :
						profile->images.items[image].short_name;
}
