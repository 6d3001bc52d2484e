/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of opreport: load what the request selects, tell its gaps, and write the view. */
#pragma once

#include "report/views/view.h"

/* Sets the format. The error says which ones the layout's view has. */
struct error *report_choose_format(struct layout *layout, const char *name);

struct error *report_run(const struct request *request, const struct layout *layout,
			 const struct notifier *notifier);
