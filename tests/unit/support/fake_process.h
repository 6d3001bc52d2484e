/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A made-up address space and stack for walks. */
#pragma once

#include "lib/base/vec.h"
#include "lib/unwind/walk.h"

#define FAKE_SP 0x7e000000
#define FAKE_STACK_SIZE 4096
#define FAKE_FRAMES_MAX 256

struct fake_process {
	struct address_space space;
	VEC(struct code_region) regions;
	struct image *image;
	struct unwind_rules *rules;
	uint8_t stack[FAKE_STACK_SIZE];
	struct stack_range ranges[2];
	struct user_context context;
	struct walk_frame frames[FAKE_FRAMES_MAX];
	size_t frame_count;
};

/* Takes `image`, and maps its code at its link-time addresses. All registers are 0 but sp. */
void fake_process_init(struct fake_process *process, struct image *image, const struct arch *arch);
void fake_process_free(struct fake_process *process);
void fake_process_map(struct fake_process *process, uint64_t start,
		      enum code_kind kind); /* a page */
void fake_process_store(struct fake_process *process, size_t offset, uint64_t word);
enum stack_end fake_process_walk(struct fake_process *process, uint64_t pc);
