/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the bytes of a profile's functions into text. */
#pragma once

#include "report/annotate/disassembler.h"
#include "report/model/profile.h"

/* Of a longer function, the rest is listed only where it was sampled. */
#define FUNCTION_BYTES_MAX (4 << 20)

struct listed_instruction {
	uint64_t address, shown_address; /* as in struct listing_line */
	uint32_t size;
	bool is_data;
	const char *text;
};

typedef VEC(struct listed_instruction) instruction_list;

struct code_reader;

/* Loads nothing yet. `style` may be NULL. */
struct error *code_reader_create(const struct profile *profile, enum demangling demangling,
				 const struct assembly_style *style,
				 const struct notifier *notifier, struct code_reader **out);
void code_reader_destroy(struct code_reader *reader); /* accepts NULL */

/*
 * Appends the instructions of a function, by address. Each of its `frames`, which are sorted by
 * address, lies in one of them, even if the code cannot be had. Their text is kept in `strings`.
 */
struct error *code_reader_list(struct code_reader *reader, uint32_t function,
			       const uint32_t *frames, size_t frame_count, struct arena *strings,
			       instruction_list *list);
