/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the sources and the BPF programs must know of the kernel that is running. */
#pragma once

#include <string.h>
#include <sys/utsname.h>

#include "lib/base/text.h"

/* `release` is as "5.13". */
static inline bool kernel_is_at_least(const char *release)
{
	struct utsname names;

	return !uname(&names) && strverscmp(names.release, release) >= 0;
}

/*
 * Raspberry Pi's ARMv6 kernel takes the mmap lock to read more than this from user space, unless it
 * knows that it may not sleep. At a context switch it does not know.
 */
#define LOCKLESS_READ_MAX 512

static inline bool long_user_reads_take_lock(void)
{
	struct utsname names;

	return !uname(&names) && text_starts_with(names.machine, "armv6");
}
