/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every writer. report/writers.c says what each needs of the profile. */
#pragma once

#include "report/report.h"

struct error *write_images_text(const struct report *report);
struct error *write_symbols_text(const struct report *report);
struct error *write_callgraph_text(const struct report *report);
struct error *write_tree_text(const struct report *report);
struct error *write_health_text(const struct report *report);

struct error *write_images_csv(const struct report *report);
struct error *write_symbols_csv(const struct report *report);
struct error *write_callgraph_csv(const struct report *report);
struct error *write_tree_csv(const struct report *report);
struct error *write_health_csv(const struct report *report);

struct error *write_folded(const struct report *report);
