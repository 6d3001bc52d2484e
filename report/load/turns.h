/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes up for the time in which an event was waiting for its turn on a counter. */
#pragma once

#include "report/model/profile.h"

/*
 * Scales each function's events by its own cycles: all of them, over those in the event's turns.
 * So a function that happened to run mostly in one turn still gets its own rates. The cycles that
 * were loaded only for this are then dropped.
 */
struct error *turns_scale(struct profile *profile);
