/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads kernel memory by running peek.bpf.c on request, which Linux allows from 5.10 on. */
#pragma once

#include "lib/base/util.h"

struct kernel_reader;

#ifdef HAVE_LIBBPF

struct kernel_reader *kernel_reader_create(void);	  /* NULL if it cannot be had */
void kernel_reader_destroy(struct kernel_reader *reader); /* accepts NULL */
bool kernel_reader_read(const struct kernel_reader *reader, uint64_t address, void *to,
			size_t size);

#else

#define kernel_reader_create() NULL
#define kernel_reader_destroy(reader) ((void)(reader))
#define kernel_reader_read(reader, address, to, size) false

#endif
