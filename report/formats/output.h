/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one file that a command is told to write. It may replace an earlier report, but nothing that
 * reports are made from: a program, a source file, a session's data or a perf.data.
 */
#pragma once

#include "lib/base/error.h"

/* Whether output_open() would take `path`, for a command that writes more than one file. */
struct error *output_check(const char *path);
/* What the file holds stays until it is written over. */
struct error *output_open(const char *path, FILE **file);
/*
 * Cuts off what is left of the old contents, unless `has_failed` and nothing was written. Closes
 * the file also if it returns an error.
 */
struct error *output_close(FILE *file, const char *path, bool has_failed);
