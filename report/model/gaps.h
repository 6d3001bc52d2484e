/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a reader must know before trusting a report. A clean session has nothing to tell. */
#pragma once

#include "report/model/profile.h"

/* Losses, damage, silent events, and how the samples were taken. */
void gaps_tell_recording(const struct profile *profile, const struct notifier *notifier);
/* Cut stacks, for a report that shows callers. */
struct error *gaps_tell_stacks(const struct profile *profile, const struct notifier *notifier);
/* Images that hold a share of the samples in code without names. */
struct error *gaps_tell_names(const struct profile *profile, const struct notifier *notifier);
/* Each core type's share of each event, where there are several types. */
void gaps_tell_core_types(const struct profile *profile, const struct notifier *notifier);
