/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The syntax of an event spec. */
#pragma once

#include "events/event.h"

/*
 * Sets the name, count, unit mask and modes of a zeroed `event`. A unit mask that is a name joins
 * the event's, after a dot. The spec has a count field only if `with_count`.
 * `name_length` is from event_name_length().
 */
struct error *spec_parse(const char *spec, size_t name_length, bool with_count,
			 struct event *event);
