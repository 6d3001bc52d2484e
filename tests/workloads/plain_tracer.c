// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The reference for libopprobe's arcs, for programs of one thread that never jump: a bare stack.
 * Preload it. At exit it prints CALLER CALLEE COUNT, with link-time addresses in hex.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#define SLOTS 65521

static void *stack[4096], **top = stack;
static struct arc {
	void *caller, *callee;
	unsigned long count;
} arcs[SLOTS];

void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);

void __cyg_profile_func_enter(void *function, void *site)
{
	size_t slot = ((uintptr_t)*top * 31 + (uintptr_t)function) % SLOTS;

	(void)site;
	while (arcs[slot].count && (arcs[slot].caller != *top || arcs[slot].callee != function))
		slot = (slot + 1) % SLOTS;
	arcs[slot] = (struct arc){ *top, function, arcs[slot].count + 1 };
	*++top = function;
}

void __cyg_profile_func_exit(void *function, void *site)
{
	(void)function, (void)site;
	top--;
}

static unsigned long link_address(void *function)
{
	Dl_info info;

	if (!function || !dladdr(function, &info))
		return 0;
#ifdef __arm__
	function = (void *)((uintptr_t)function & ~1);
#endif
	return (char *)function - (char *)info.dli_fbase;
}

static __attribute__((destructor)) void print_arcs(void)
{
	for (struct arc *arc = arcs; arc < arcs + SLOTS; arc++)
		if (arc->count)
			printf("%lx %lx %lu\n", link_address(arc->caller),
			       link_address(arc->callee), arc->count);
}
