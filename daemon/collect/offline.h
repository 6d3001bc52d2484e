/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The machine of a recording that was made elsewhere or earlier. A collector that is given one
 * asks it for everything, and never this machine's /proc, kernel or clock.
 */
#pragma once

#include "daemon/collect/jit_map.h"
#include "daemon/collect/mapped_source.h"
#include "daemon/collect/recorded_image.h"

/* Sorted by start. */
typedef VEC(struct image_symbol) symbol_list;

bool symbol_list_find(const symbol_list *symbols, uint64_t address, struct image_symbol *function);

/* What is known of a mapped file. It lasts as long as the machine. */
struct offline_file {
	struct image *image; /* NULL unless a copy was found; the collector takes it */
	struct image_id id;
	const symbol_list *symbols; /* names that the recording holds, or NULL */
	/* With `symbols` and no image: adding this to a file offset gives their address... */
	uint64_t address_of_start;
	bool has_run_time_addresses; /* ...unless they are of generated code */
	struct binary *binary;	     /* the collector's */
};

struct offline_machine {
	/* NULL for anonymous code. */
	struct offline_file *(*find_file)(struct offline_machine *self,
					  const struct mapped_source *source);
	/* The kernel or module at `address`, whose frames count from `base`. NULL if unknown. */
	struct recorded_image *(*find_kernel_code)(struct offline_machine *self, uint64_t address,
						   uint64_t *base);
	/* Parses the names of a process's generated code into `map`, if there are any. */
	void (*read_jit_map)(struct offline_machine *self, struct jit_map *map);
	bool idle_is_work; /* its events are not clocks: the idle task's are the kernel's own */
	uint64_t now;	   /* the time of the latest record */
};

/* Whether a mapping that a running process already had looks like its program's. */
bool offline_is_program(const char *path, const char *process_name);
/* Whether a function of this name is the outermost of its thread. */
bool offline_is_thread_entry(const char *name);
