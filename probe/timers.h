/* SPDX-License-Identifier: MIT */
/* The half of the named timers that is not inline. */
#pragma once

#include <stdint.h>

/* What a start and a stop add to their own interval, and to one around them. */
extern uint32_t timer_inner_cost, timer_cost;
