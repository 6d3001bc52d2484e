/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/mman.h>

/*
 * For a mapping that will hold copies of stacks: keeps it out of core files, and out of swap if we
 * may lock it. It gets no huge pages, which its writer has no time to clear.
 */
static inline void keep_memory_secret(void *memory, size_t size)
{
	madvise(memory, size, MADV_DONTDUMP);
	madvise(memory, size, MADV_NOHUGEPAGE);
	mlock2(memory, size, MLOCK_ONFAULT);
}
