/* SPDX-License-Identifier: GPL-2.0-or-later */
/* C++ and Rust names. A build with DEMANGLE=0 leaves them as they are. */
#pragma once

#include "report/query/request.h"

/* `symbol` itself if it is not mangled, else a string in `strings`. NULL when memory runs out. */
const char *demangle(const char *symbol, enum demangling style, struct arena *strings);
