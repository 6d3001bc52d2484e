/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the sources and the BPF programs must know of the kernel that is running. */
#pragma once

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/base/text.h"

/* `release` is as "5.13". */
static inline bool kernel_is_at_least(const char *release)
{
	struct utsname names;

	return !uname(&names) && strverscmp(names.release, release) >= 0;
}

/* In some releases a read of user memory into a BPF map can take vmalloc's lock a second time. */
static inline bool bpf_reads_can_deadlock(const struct utsname *names)
{
	/* Debian's release says 6.1.0 for every 6.1. Raspberry Pi OS adds an epoch to the
	 * package's. */
	const char *package =
		strstr(names->version, "Debian ") ?: strstr(names->version, "Raspbian ");
	unsigned int major = 0, minor = 0, patch = 0;

	if ((!package || (sscanf(package, "%*s %*u:%u.%u.%u", &major, &minor, &patch) < 2 &&
			  sscanf(package, "%*s %u.%u.%u", &major, &minor, &patch) < 2)) &&
	    sscanf(names->release, "%u.%u.%u", &major, &minor, &patch) < 2)
		return true;
	if (major == 6 && minor == 1)
		return patch < 40;
	return (major == 5 && minor >= 19) || (major == 6 && minor < 5);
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
