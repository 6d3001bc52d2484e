/* SPDX-License-Identifier: GPL-2.0-or-later */
/* OProfile's text layouts with a function on each line: -l, -d, -c and { } { }; and --tree. */
#pragma once

#include "report/model/report.h"

struct error *write_function_lines(const struct report *report);
struct error *write_callgraph_lines(const struct report *report);
struct error *write_tree_lines(const struct report *report);
