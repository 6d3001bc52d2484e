/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The unwinder of 32-bit ARM prints on the console for each frame that it cannot follow. */
#ifndef OPSCOPE_UNWIND_TABLES_H
#define OPSCOPE_UNWIND_TABLES_H

#include <linux/types.h>

#ifdef CONFIG_ARM_UNWIND
/* Whether it would keep quiet about a frame at `pc`. Call it with preemption off. */
bool may_unwind_from(unsigned long pc);
#else
static inline bool may_unwind_from(unsigned long pc)
{
	return true;
}
#endif

#endif
