/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the current task's memory in any context: an interrupt, an NMI, or the scheduler under its
 * locks. It takes no lock, pages nothing in, frees nothing, and reads nothing but ordinary memory.
 */
#ifndef OPSCOPE_USER_PAGES_H
#define OPSCOPE_USER_PAGES_H

#include "deferred.h"

/* For one handler at a time. */
struct user_pages {
	struct page *orphan; /* its owner let go of it while we read, so we must free it */
	struct deferred free_orphan;
};

void user_pages_init(struct user_pages *pages);
/* May sleep. No copy is under way. */
void user_pages_exit(struct user_pages *pages);

/*
 * Copies from `address` on, up to the first page that is absent or is not ordinary memory, and
 * returns the bytes copied. The range lies below TASK_SIZE, and interrupts are off.
 */
size_t user_pages_copy(struct user_pages *pages, void *to, unsigned long address, size_t size);

#endif
