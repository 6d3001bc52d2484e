/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opreport --live: follows a session as it grows, until its recording ends or the user quits. */
#pragma once

#include "report/query/layout.h"

struct error *opreport_live(const struct request *request, const struct layout *layout,
			    const struct notifier *notifier);
