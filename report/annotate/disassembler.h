/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One instruction at a time, through Capstone, which is loaded on first use. */
#pragma once

#include "lib/arch/arch.h"
#include "lib/base/error.h"

struct assembly_style {
	bool shows_bytes;
	bool is_intel; /* for x86; the default is AT&T */
};

/* The strings last until the next call. */
struct decoded {
	size_t size;
	const char *mnemonic, *operands;
	bool has_target; /* it is a direct branch; `operands` then stops before the target */
	uint64_t target;
};

struct disassembler;

/* The error says why this build or this machine cannot disassemble. */
struct error *disassembler_create(bool is_intel, struct disassembler **out);
void disassembler_destroy(struct disassembler *disassembler); /* accepts NULL */

/* The next instruction does not follow the last: forgets Thumb's IT block. */
void disassembler_restart(struct disassembler *disassembler);
/* False if Capstone does not know it. */
bool disassembler_decode(struct disassembler *disassembler, enum instruction_set kind,
			 const uint8_t *bytes, size_t size, uint64_t address,
			 struct decoded *decoded);
