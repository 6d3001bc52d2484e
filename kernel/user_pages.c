// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An ordinary user access is not enough. Where the core has no hardware access flag, a page that
 * is in memory faults until it is marked young, which an interrupt cannot do; after a fork that
 * is every page, and the outer frames of a stack are not touched again. So such pages are read
 * through the kernel's own mapping of them.
 */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#ifdef CONFIG_ARM
#include <asm/cachetype.h>
#endif

#include "compat.h"
#include "user_pages.h"

#define AT_ONE_GO_MAX SZ_32K /* bounds the work that a fault at its end wastes */

static size_t part_in_page(unsigned long address, size_t size)
{
	return min_t(size_t, size, PAGE_SIZE - offset_in_page(address));
}

static void copy_from_page(void *to, struct page *page, unsigned long address, size_t size)
{
	void *mapped = opscope_map_page(page);

	memcpy(to, mapped + offset_in_page(address), size);
	opscope_unmap_page(mapped);
}

/* Returns `size` or 0: how far a failed copy got is not told to the byte. */
static size_t copy_as_user(void *to, unsigned long address, size_t size)
{
	/* Not copy_from_user_nofault(): around Linux 6.0 its hardening takes vmalloc's lock. */
	pagefault_disable();
	if (raw_copy_from_user(to, (const void __user *)address, size))
		size = 0;
	pagefault_enable();
	return size;
}

#if defined(CONFIG_ARM64) || defined(CONFIG_ARM_LPAE)

#define PAGES_AT_ONCE 8

static bool can_copy_as_kernel(void)
{
	/* Our reference could be a page's last, and these two may not free one. */
	return !in_nmi() && !IS_ENABLED(CONFIG_PREEMPT_RT);
}

static size_t copy_as_kernel(void *to, unsigned long address, size_t size)
{
	struct page *pages[PAGES_AT_ONCE];
	int wanted = min_t(size_t, PFN_UP(offset_in_page(address) + size), PAGES_AT_ONCE);
	int count = get_user_pages_fast_only(address & PAGE_MASK, wanted, 0, pages);
	size_t done = 0;

	for (int i = 0; i < count; i++) {
		size_t part = part_in_page(address + done, size - done);

		copy_from_page(to + done, pages[i], address + done, part);
		put_page(pages[i]);
		done += part;
	}
	return done;
}

#else /* ARM's two-level page tables, which get_user_pages_fast_only() does not walk */

static bool can_copy_as_kernel(void)
{
	return cache_is_vipt_nonaliasing();
}

static struct page *ordinary_page(unsigned long pfn)
{
	return pfn_valid(pfn) && !PageReserved(pfn_to_page(pfn)) ? pfn_to_page(pfn) : NULL;
}

static struct page *page_mapped_at(unsigned long address)
{
	pmd_t *slot = pmd_off(current->mm, address);
	pmd_t pmd = __pmd(READ_ONCE(pmd_val(*slot)));

	if (pmd_none(pmd) || pmd_bad(pmd))
		return NULL;

	pte_t *table = opscope_map_page(pmd_page(pmd));
	pte_t pte = __pte(READ_ONCE(pte_val(table[pte_index(address)])));

	opscope_unmap_page(table);
	/* Another thread may have freed the table meanwhile. */
	smp_rmb();
	if (READ_ONCE(pmd_val(*slot)) != pmd_val(pmd))
		return NULL;
	if (!pte_present(pte) || !(pte_val(pte) & L_PTE_USER) || pte_val(pte) & L_PTE_NONE)
		return NULL;
	return ordinary_page(pte_pfn(pte));
}

static size_t copy_as_kernel(void *to, unsigned long address, size_t size)
{
	struct page *page = page_mapped_at(address);
	size_t part = part_in_page(address, size);

	if (!page)
		return 0;
	copy_from_page(to, page, address, part);
	/* Nothing holds the page, so the copy counts only if it is still there afterwards. */
	smp_rmb();
	return page_mapped_at(address) == page ? part : 0;
}

#endif

static size_t copy_some(void *to, unsigned long address, size_t size)
{
	if (!can_copy_as_kernel())
		return copy_as_user(to, address, part_in_page(address, size));
	/* arm64's user accesses move one register at a time: memcpy() is twice as fast. */
	if (IS_ENABLED(CONFIG_ARM64))
		return copy_as_kernel(to, address, size);
	return copy_as_user(to, address, part_in_page(address, size)) ?:
		       copy_as_kernel(to, address, size);
}

size_t user_pages_copy(void *to, unsigned long address, size_t size)
{
	size_t done = 0;

	/* Most stacks have no page missing, and each call costs as much as half a kilobyte. */
	if (!IS_ENABLED(CONFIG_ARM64) && size <= AT_ONE_GO_MAX)
		done = copy_as_user(to, address, size);
	while (done < size) {
		size_t part = copy_some(to + done, address + done, size - done);

		if (!part)
			break;
		done += part;
	}
	return done;
}
