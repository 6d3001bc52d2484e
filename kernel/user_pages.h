/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the current task's memory in any context: an interrupt, an NMI, or the scheduler under its
 * locks. It takes no lock, pages nothing in, frees nothing, and reads nothing but ordinary memory.
 */
#ifndef OPSCOPE_USER_PAGES_H
#define OPSCOPE_USER_PAGES_H

#include <linux/mm.h>
#include <linux/uaccess.h>

#include "deferred.h"

/* For one handler at a time. Its reads share the last page table and page that they found. */
struct user_pages {
	/* What maps one PMD_SIZE of the task's addresses. */
	struct user_mapping {
		unsigned long start;
		pmd_t *slot; /* NULL while there is none */
		pmd_t pmd;
		pte_t *table;	/* NULL for a huge page */
		bool is_frozen; /* the task's only thread is the one that we have interrupted */
	} mapping;
	struct held_page {
		unsigned long start; /* odd while there is none */
		struct page *page, *head;
		void *bytes;  /* NULL until the kernel has it mapped */
		bool as_user; /* it is to be read at the task's own address */
	} held;
	struct page *orphan; /* its owner let go of it while we read, so we must free it */
	struct deferred free_orphan;
};

void user_pages_init(struct user_pages *pages);
/* May sleep. No copy is under way. */
void user_pages_exit(struct user_pages *pages);

/* For the rest, addresses lie below TASK_SIZE, and interrupts stay off until the release. */

/*
 * Copies from `address` on, up to the first page that is absent or is not ordinary memory, and
 * returns the bytes copied.
 */
size_t user_pages_copy(struct user_pages *pages, void *to, unsigned long address, size_t size);

static inline unsigned long user_word_at(const void *bytes, bool is_32bit)
{
	return is_32bit ? READ_ONCE(*(const u32 *)bytes) : READ_ONCE(*(const unsigned long *)bytes);
}

/* For user_pages_read_word(). */
bool user_pages_hold(struct user_pages *pages, unsigned long address);
bool user_pages_map_held(struct user_pages *pages);

/* `address` is aligned to the word, and the caller has disabled page faults. */
static __always_inline bool user_pages_read_word(struct user_pages *pages, unsigned long address,
						 bool is_32bit, unsigned long *word)
{
	const struct held_page *held = &pages->held;

	if (held->start != (address & PAGE_MASK) && !user_pages_hold(pages, address))
		return false;
#ifdef CONFIG_ARM
	if (held->as_user && !__get_user(*word, (const unsigned long __user *)address))
		return true;
#endif
	if (unlikely(!held->bytes) && !user_pages_map_held(pages))
		return false;
	*word = user_word_at(held->bytes + offset_in_page(address), is_32bit);
	return true;
}

/* Must follow a handler's last read. */
void user_pages_release(struct user_pages *pages);

#endif
