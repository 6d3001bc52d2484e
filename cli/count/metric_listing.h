/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The list of metrics, as ophelp prints it on stdout. */
#pragma once

#include "events/machine.h"
#include "events/metrics.h"

struct error *metric_listing_print(const struct machine *machine, const struct metric_sets *sets);
