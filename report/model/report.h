/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that a view or a format sees: what was asked for, and what was loaded. */
#pragma once

#include "report/model/calls.h"
#include "report/model/gaps.h"
#include "report/query/layout.h"

struct report {
	const struct request *request;
	const struct layout *layout;
	const struct notifier *notifier;
	const struct profile *profile;
	const struct profile *baseline;		    /* OLD of `{ OLD } { NEW }`, or NULL */
	const struct calls *calls, *baseline_calls; /* in their place, for probe data */
	FILE *out;				    /* the caller checks it for errors */
};

/* An image's name, in full under --long-filenames. */
static inline const char *report_image_name(const struct report *report,
					    const struct profile *profile, uint32_t image)
{
	if (!image)
		return "-";
	if (report->layout->has_plain_names && !report->layout->long_filenames)
		return profile_plain_image_name(profile, image);
	return report->layout->long_filenames ? profile->images.items[image].name :
						profile->images.items[image].short_name;
}
