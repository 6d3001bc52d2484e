/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a BPF program keeps the current task's mappings as they are. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* A 32-bit kernel extends the pointer's sign. */
static __always_inline __u64 current_task(__u32 word_size)
{
	return word_size == sizeof(__u32) ? (__u32)bpf_get_current_task() : bpf_get_current_task();
}

/*
 * To name the files of a user stack, even an empty one, the kernel tries the mmap lock. With
 * interrupts off it may not unlock, and leaves that to an interrupt which comes after ours.
 * bpf_find_vma() does the same, but needs BTF and a JIT that 32-bit kernels lack. Neither takes the
 * lock on PREEMPT_RT. Only the lock's own words tell whether we got it.
 */
static __always_inline void try_to_lock_mappings(void *context)
{
	__u64 nothing = 0;

	bpf_get_stack(context, &nothing, 0, BPF_F_USER_STACK | BPF_F_USER_BUILD_ID);
}
