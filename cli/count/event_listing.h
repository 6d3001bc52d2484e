/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The list of events, as ophelp prints it on stdout. */
#pragma once

#include "events/machine.h"

struct error *event_listing_print(const struct machine *machine, bool xml);
/* Those that match, or hold, one of `patterns`, which ends with NULL. Without any, all. */
struct error *event_listing_print_tracepoints(const struct machine *machine,
					      const char *const *patterns);
