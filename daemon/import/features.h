/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The optional sections of a perf.data header. What is damaged in them is left out. */
#pragma once

#include "daemon/import/perf_file.h"

/* Ignores a feature that we have no use for. */
struct error *feature_read(struct perf_file *file, uint64_t number, struct reader in);
struct error *feature_read_build_id(struct perf_file *file, struct perf_record record);

/* Finds or adds the entry of `path`. NULL when memory runs out. */
struct listed_file *feature_list_file(struct perf_file *file, const char *path);

/* simpleperf's symbols, in the form before Android 13 or as protocol buffers. */
struct error *simpleperf_read_files(struct perf_file *file, struct reader in, bool is_protobuf);
struct error *simpleperf_read_properties(struct perf_file *file, struct reader in);
