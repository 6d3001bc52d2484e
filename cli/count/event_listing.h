/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The list of events, as ophelp prints it on stdout. */
#pragma once

#include "events/machine.h"

struct error *event_listing_print(const struct machine *machine, bool xml);
