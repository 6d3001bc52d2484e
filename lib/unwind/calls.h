/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What kind of call, if any, ends just before an address: the test of a return address. */
#pragma once

#include "lib/image/elf_file.h"

enum call_kind {
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
};

enum call_kind call_before(const struct elf_file *file, uint64_t address, bool thumb);
