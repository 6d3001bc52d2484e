/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns one row of DWARF's table into a frame rule, or says that it is too complex for one. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/arch/frame_rule.h"

struct frame_rule cfi_row_rule(const struct arch *arch, Dwarf_Frame *row, uint64_t address);
