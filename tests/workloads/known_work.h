/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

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

static inline __attribute__((always_inline)) void cause_page_faults(long count)
{
	long size = sysconf(_SC_PAGESIZE);
	volatile char *page =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	while (count--) {
		*page = 1;
		madvise((void *)page, size, MADV_DONTNEED);
	}
	munmap((void *)page, size);
}

void linked_work(long units);
