/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GNU gprof's gmon.out, version 1, for a little-endian image. Addresses are link-time addresses. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

struct gmon_hit {
	uint64_t address;
	uint64_t count;
};

struct gmon_arc {
	uint64_t call;	 /* any address in the caller */
	uint64_t callee; /* any address in the callee */
	uint64_t count;
};

/* Hits and arcs may repeat and come in any order. */
struct gmon {
	uint8_t word_size;
	uint32_t rate;	  /* hits per unit: gprof shows count / rate */
	const char *unit; /* 15 characters at most */
	char abbreviation;
	VEC(struct gmon_hit) hits;
	VEC(struct gmon_arc) arcs;
};

/* Sorts the hits. A failure leaves no file that gprof would read. */
struct error *gmon_write(struct gmon *gmon, const char *path);
void gmon_free(struct gmon *gmon);

/*
 * gprof's bins are two bytes wide, and one that two functions share counts for the second. Gives
 * the address nearest to `address` whose bin counts for the function that ends at `end`.
 */
static inline uint64_t gmon_address_within(uint64_t address, uint64_t end)
{
	return address && address + 1 == end && end & 1 ? address - 1 : address;
}
