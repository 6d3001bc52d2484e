/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#define TURNS_IN_UNIT 25000

/* Bound by the multiplier's latency, so that every copy is as fast, however it is aligned. */
static inline __attribute__((always_inline)) void spin(long units)
{
	unsigned long value = 3;

	for (long turns = units * TURNS_IN_UNIT; turns; turns--) {
		value *= value;
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
}

void linked_work(long units);
