/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of numbers as sysfs writes them: 0,2-3. */
#pragma once

#include "lib/base/util.h"

bool range_list_contains(const char *list, int base, uint64_t number);
/* Finds the highest number. False for an empty or malformed list. */
bool range_list_last(const char *list, int base, uint64_t *last);
/* Steps `*list` over one range. False at its end, and before anything malformed. */
bool range_list_next(const char **list, int base, uint64_t *first, uint64_t *last);
