/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds a suite's inputs with the real tools. */
#pragma once

#include "lib/base/util.h"

/* Runs a command in `directory`, with $W at tests/workloads. Returns its output as a hex number. */
uint64_t shell(const char *directory, const char *format, ...) PRINTF(2, 3);
