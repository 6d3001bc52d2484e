/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the module what to record. */
#pragma once

#include "daemon/options.h"

/* Yields the size of each ring, which may be more than the options ask for. */
struct error *module_configure(int fd, const struct recording_options *options,
			       uint32_t *ring_size);
struct error *module_add_cpu(int fd, const struct recording_options *options, uint32_t cpu);
/* Why the kernel refused `event`, an index, on `cpu`. */
NEW_ERROR struct error *module_event_error(const struct recording_options *options, int os_code,
					   uint32_t event, uint32_t cpu);
