/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images of user space. A file is opened once, whatever maps it, and closed when unused. */
#pragma once

#include "daemon/collect/offline.h"

struct binaries;

struct binary {
	struct recorded_image recorded;
	struct binaries *owner;
	uint32_t references;
	uint64_t released_at;
	bool is_wanted; /* it passes the --image filter */

	/* A file, or the vDSO. */
	struct image *image;
	struct unwind_rules *rules;
	dev_t device; /* these two as the records of mappings give them */
	uint64_t inode;
	struct timespec status_changed;
	uint32_t checked_in_round, seen_mapped_in_round;
	bool has_changed;

	const struct offline_file *offline; /* in an import */
	struct jit_map *jit_map;	    /* anonymous code; it is the process's */
	VEC(uint64_t) unnamed;		    /* addresses in it that the map may yet name */
};

struct binaries {
	const struct recording_options *options;
	VEC(struct binary *) all;
	struct u64_map awaiting_names; /* those with unnamed addresses, by pointer */
	uint32_t round;		       /* of draining: files are looked at again once in each */
	uint64_t round_began;
	uint64_t samples_since; /* no sample of this round is older */
	/* Gets the path of a file that was overwritten while in use. */
	void (*on_change)(struct binaries *self, const char *path);
};

/* What a mapping is of, as seen from one process. */
struct binary_request {
	struct mapped_source *source;
	uint32_t pid;
	uint16_t elf_machine; /* of the process, or 0 if that is not known yet */
	struct jit_map *jit_map;
};

/*
 * Returns a new reference, or NULL when memory runs out. A file that cannot be read gives a
 * binary without an image.
 */
struct binary *binaries_get(struct binaries *binaries, const struct binary_request *request);
/* The same, taking the mapping as anonymous code whatever it is of. */
struct binary *binaries_get_anonymous(struct binaries *binaries,
				      const struct binary_request *request);
void binary_release(struct binary *binary); /* accepts NULL */

void binaries_begin_round(struct binaries *binaries);
/* Writes the functions that JIT maps have come to list since their code was sampled. */
void binaries_write_late_names(struct binaries *binaries, struct output *output);
/* Closes the files that were released before `time`, so that they keep no mount busy. */
void binaries_close_unused(struct binaries *binaries, uint64_t time);
/* Gives back the memory for the ids of a segment that has ended. */
void binaries_forget_frames(struct binaries *binaries);
void binaries_free(struct binaries *binaries);

bool image_filter_passes(const struct recording_options *options, const char *path);
