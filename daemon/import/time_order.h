/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's records in time order. The file has them as perf drained one ring after another. */
#pragma once

#include "daemon/import/perf_file.h"

typedef struct error *record_visitor(void *context, struct perf_record record, uint64_t time);

struct error *perf_file_replay(const struct perf_file *file, record_visitor *visit, void *context);
