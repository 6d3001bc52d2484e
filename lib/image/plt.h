/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a PLT stub and what it calls by decoding it, since each linker has its own layout. */
#pragma once

#include "lib/image/elf_symbols.h"

struct plt_stub {
	uint64_t start, size;
	struct name import; /* empty if `resolver` picks a function of this image at run time */
	uint64_t resolver;
};

bool plt_stub_at(const struct elf_file *file, uint64_t address, struct plt_stub *stub);
