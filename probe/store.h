/* SPDX-License-Identifier: MIT */
/*
 * The memory that holds a process's records. It is a memfd: no file system writes it back, so a
 * store to it never waits for a disk, and it outlives the process for as long as the keeper has it.
 */
#pragma once

#include "probe/format.h"
#include "probe/system.h"

/* A timer's record before it has one: always zero. Offsets of timers count from here. */
extern char *store_blank_timer;
extern struct probe_header *store_header; /* NULL until the store is open */

/* Returns false if there is no memory. `*fd` is the caller's to close, or -1 with errno set. */
bool store_open(size_t max_size, int *fd);
/* Leaves zeros wherever the parent had records, and never uses those places again. */
void store_forget_in_child(void);

/*
 * With the lock held: a zeroed record, or NULL if there is no room. It is not seen, and no other
 * can be had, until it is published.
 */
void *store_reserve(enum probe_record_kind kind, size_t size);
void store_publish(void);
bool store_is_full(void);

static inline uint32_t store_id(const void *record)
{
	return record ? ((const char *)record - (const char *)store_header) / PROBE_UNIT : 0;
}

static inline void *store_record(uint32_t id)
{
	return id ? (char *)store_header + (size_t)id * PROBE_UNIT : NULL;
}

void store_set_flag(enum probe_flag flag);
void store_count_lost_call(void);
void store_count_lost_interval(void);
