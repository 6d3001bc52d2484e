/* SPDX-License-Identifier: MIT */
/* The library's life in a process: start, fork and exit. */
#pragma once

#include <stdbool.h>

/* With the lock. Does its work once in each process. False if nothing can be recorded. */
bool process_start(void);
