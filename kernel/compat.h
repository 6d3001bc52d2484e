/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The differences between kernels, from Linux 5.10 on. */
#ifndef OPSCOPE_COMPAT_H
#define OPSCOPE_COMPAT_H

#include <linux/highmem.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/sched.h>
#include <linux/stacktrace.h>
#include <linux/version.h>

#include <asm/irq_regs.h>
#ifdef CONFIG_ARM64
#include <asm/virt.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "opscope.ko needs Linux 5.10 or later; Opscope samples through perf_event without it"
#endif
#if !defined(CONFIG_ARM) && !defined(CONFIG_ARM64)
#error "opscope.ko is for arm and arm64; elsewhere Opscope samples through perf_event"
#endif
#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_MMU)
#error "opscope.ko needs CONFIG_PERF_EVENTS and CONFIG_MMU"
#endif

/* Tasks that never run user code. io_uring's keep an mm; 6.4 gave their kind a flag. */
#ifdef PF_USER_WORKER
#define OPSCOPE_PF_NO_USER_CODE (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define OPSCOPE_PF_NO_USER_CODE (PF_KTHREAD | PF_IO_WORKER)
#endif

/* hrtimer_setup() arrived in Linux 6.13; hrtimer_init() left in 6.15. */
static inline void opscope_timer_init(struct hrtimer *timer,
				      enum hrtimer_restart (*expired)(struct hrtimer *))
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(timer, expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	timer->function = expired;
#endif
}

/* IRQ_WORK_INIT_HARD() arrived in Linux 5.11. */
static inline void opscope_hard_irq_work_init(struct irq_work *work, void (*run)(struct irq_work *))
{
#ifdef IRQ_WORK_INIT_HARD
	*work = IRQ_WORK_INIT_HARD(run);
#else
	init_irq_work(work, run);
	atomic_set(&work->flags, IRQ_WORK_HARD_IRQ);
#endif
}

/* NULL if that is not safe now. kmap_local_page() arrived in Linux 5.11, and in 5.10-rt. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 11, 0) || defined(CONFIG_KMAP_LOCAL)
static inline void *opscope_map_page(struct page *page)
{
	/* Given a high page, ARM's may first look for an existing mapping, under a lock. */
	return PageHighMem(page) ? kmap_local_pfn(page_to_pfn(page)) : kmap_local_page(page);
}

#define opscope_unmap_page(address) kunmap_local(address)
#else
static inline void *opscope_map_page(struct page *page)
{
#ifdef ARCH_NEEDS_KMAP_HIGH_GET
	/* Unmapping it may wake a task, which the scheduler forbids. */
	if (PageHighMem(page) && !in_irq())
		return NULL;
#endif
	return kmap_atomic(page);
}

#define opscope_unmap_page(address) kunmap_atomic(address)
#endif

/*
 * Before Linux 6.0 a page may be put on the LRU first, and marked as unevictable afterwards. Its
 * inode is freed through RCU, which waits while our interrupts are off.
 */
static inline bool opscope_page_stays_evictable(struct page *head)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 0, 0)
	struct address_space *mapping = READ_ONCE(head->mapping);

	return mapping && !((unsigned long)mapping & PAGE_MAPPING_FLAGS) &&
	       !mapping_unevictable(mapping);
#else
	return true;
#endif
}

/*
 * Anonymous memory, shared memory or the page cache. A driver's page may have other cache
 * attributes than the kernel's mapping, and an unevictable file's may be secret. Folios came with
 * Linux 5.16.
 */
static inline bool opscope_page_is_ordinary(struct page *head)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 16, 0)
	struct folio *folio = page_folio(head);

#if defined(CONFIG_ARM64) && LINUX_VERSION_CODE >= KERNEL_VERSION(5, 18, 0)
	/* A protected guest's memory stays mapped in its monitor, and a read takes it away. */
	if (is_protected_kvm_enabled() && folio_maybe_dma_pinned(folio))
		return false;
#endif
	return folio_test_anon(folio) || folio_test_swapbacked(folio) ||
	       (folio_test_lru(folio) && !folio_test_unevictable(folio) &&
		opscope_page_stays_evictable(head));
#else
	return PageAnon(head) || PageSwapBacked(head) ||
	       (PageLRU(head) && !PageUnevictable(head) && opscope_page_stays_evictable(head));
#endif
}

static inline unsigned int opscope_trace_save(unsigned long *entries, unsigned int capacity)
{
#ifdef CONFIG_STACKTRACE
	return stack_trace_save(entries, capacity, 0);
#else
	return 0;
#endif
}

#ifdef CONFIG_ARM
#include <asm/stacktrace.h>

#ifdef CONFIG_ARM_UNWIND
/* Whether its init part, and that part's table, are yet to be freed. The layout changed in 6.4. */
static inline bool opscope_module_has_init(const struct module *module)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
	return smp_load_acquire(&module->mem[MOD_INIT_TEXT].base);
#else
	return smp_load_acquire(&module->init_layout.base);
#endif
}

/* A module's unwind tables became a list in Linux 5.19, together with this constant. */
static inline bool opscope_any_unwind_table(const struct module *module,
					    bool (*covers)(const struct unwind_table *,
							   unsigned long),
					    unsigned long pc)
{
#ifdef ELF_SECTION_UNWIND
	const struct unwind_table *table;

	list_for_each_entry(table, &module->arch.unwind_list, mod_list)
		if (covers(table, pc))
			return true;
#else
	for (size_t i = 0; i < ARRAY_SIZE(module->arch.unwind); i++)
		if (module->arch.unwind[i] && covers(module->arch.unwind[i], pc))
			return true;
#endif
	return false;
}
#endif

struct opscope_frame_visitor {
	bool (*visit)(struct opscope_frame_visitor *self, unsigned long pc); /* false stops */
};

/* walk_stackframe() took the callback of arch_stack_walk() in Linux 6.2. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
static inline bool opscope_visit_frame(void *data, unsigned long pc)
{
	struct opscope_frame_visitor *visitor = data;

	return visitor->visit(visitor, pc);
}
#else
static inline int opscope_visit_frame(struct stackframe *frame, void *data)
{
	struct opscope_frame_visitor *visitor = data;

	return !visitor->visit(visitor, frame->pc);
}
#endif

/* Leaves `frame` at the last one visited. It has had a task since Linux 5.16. */
static inline void opscope_walk_frames(struct stackframe *frame,
				       struct opscope_frame_visitor *visitor)
{
#if defined(CONFIG_KRETPROBES) && LINUX_VERSION_CODE >= KERNEL_VERSION(5, 16, 0)
	frame->tsk = current;
#endif
	walk_stackframe(frame, opscope_visit_frame, visitor);
}
#endif

#endif
