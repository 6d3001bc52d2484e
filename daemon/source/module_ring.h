/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads one CPU's ring of the module, in place. */
#pragma once

#include "daemon/source/source.h"
#include "kernel/abi.h"

/* What the rings of one source have in common. */
struct module_decoder {
	uint32_t event_count;
	bool has_turns;
	uint16_t kernel_generation; /* of the last sample */
	struct raw_sample raw;
	struct user_context user;
	struct sample_weight weights[OPSCOPE_EVENTS_MAX];
	struct stack_range ranges[OPSCOPE_RANGES_MAX];
};

struct module_ring {
	struct ring ring;
	struct module_decoder *decoder;
	struct opscope_ring_header *header; /* NULL until it is mapped */
	const uint8_t *data;
	uint32_t size, cpu;
	uint32_t head, tail;
	bool is_damaged; /* at `tail` */
};

struct error *module_ring_map(struct module_ring *ring, int fd, uint32_t cpu, uint32_t size,
			      struct module_decoder *decoder);
void module_ring_unmap(struct module_ring *ring);
/* The samples before `head` that have not been delivered. */
uint64_t module_ring_count_waiting(const struct module_ring *ring, uint32_t head);
