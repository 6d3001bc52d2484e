/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the running kernel's code from /proc/kcore, or with BPF where there is no such file. */
#pragma once

#include "lib/base/util.h"

/* Does what needs CAP_SYS_RAWIO, for a process that is about to give that up. */
void kernel_text_prepare(void);
/* The caller must know that all of it is code. False if this user, or this kernel, has no way. */
bool kernel_text_read(uint64_t address, void *to, size_t size);
/* Frees what a later read can get again. */
void kernel_text_release(void);
