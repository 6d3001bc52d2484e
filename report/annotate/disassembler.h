/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One instruction at a time, through libopcodes, which is loaded on first use. */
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
	bool has_target, is_branch; /* it names an address, and that is where it goes */
	uint64_t target;
	const char *text, *after_target; /* `text` stops before the target */
};

struct disassembler;

/* The error says why this build or this machine cannot disassemble. */
struct error *disassembler_create(bool is_intel, struct disassembler **out);
void disassembler_destroy(struct disassembler *disassembler); /* accepts NULL */
/* A library may have been built for one architecture alone. */
bool disassembler_knows(const struct disassembler *disassembler, enum instruction_set kind);

/* False if it is unknown. Thumb's IT block holds while each address follows the last one. */
bool disassembler_decode(struct disassembler *disassembler, enum instruction_set kind,
			 const uint8_t *bytes, size_t size, uint64_t address,
			 struct decoded *decoded);
