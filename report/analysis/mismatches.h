/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What, besides the program, differs between two profiles and could explain a change. */
#pragma once

#include "report/model/profile.h"

/* Events, governors, clock speeds and the mix of core types. */
struct error *mismatches_tell(const struct profile *old, const struct profile *new,
			      const struct notifier *notifier);
