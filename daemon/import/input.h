/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes of a recording: a file, a pipe, or the directory of `perf record --threads`. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/reader.h"
#include "lib/base/vec.h"
#include "lib/image/mapped_file.h"

struct import_input {
	VEC(struct reader) parts; /* for import_open() */
	uint64_t written_ns;	  /* see struct import_options */
	VEC(struct mapped_file *) files;
	struct arena arena;
};

/* "-" is the standard input. `input` starts zeroed; close it also after a failure. */
struct error *import_input_open(struct import_input *input, const char *path);
void import_input_close(struct import_input *input);
