/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the current task's memory from an interrupt, without sleeping or paging anything in. */
#ifndef OPSCOPE_USER_PAGES_H
#define OPSCOPE_USER_PAGES_H

#include <linux/types.h>

/*
 * Copies from `address` on, up to the first page that is not in memory, and returns the bytes
 * copied. The range lies below TASK_SIZE, and interrupts are off.
 */
size_t user_pages_copy(void *to, unsigned long address, size_t size);

#endif
