/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the code of sampled kernel functions into the session, so that no vmlinux is needed. */
#pragma once

#include "daemon/collect/kallsyms.h"
#include "daemon/options.h"

/* With zeros, it saves nothing. */
struct code_saver {
	enum kernel_code_choice choice;
	/* Reads the running kernel's memory. It is only ever asked for code. */
	bool (*read)(uint64_t address, void *to, size_t size);

	bool knows_instruction_set;
	struct u64_map samples; /* of this segment, by function */
	uint32_t segment;
};

/* Counts a sample at run-time `address`. `table` lists the modules that `signature` stands for. */
void code_saver_count(struct code_saver *saver, const struct kallsyms *table, uint64_t signature,
		      struct output *output, uint64_t address);
void code_saver_free(struct code_saver *saver);
