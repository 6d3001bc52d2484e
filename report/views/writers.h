/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every writer. report/writers.c says what each needs of the profile. */
#pragma once

#include "report/report.h"

struct error *write_images_text(const struct report *report);
struct error *write_symbols_text(const struct report *report);
struct error *write_callgraph_text(const struct report *report);
struct error *write_tree_text(const struct report *report);
struct error *write_ratios_text(const struct report *report);
struct error *write_comparison_text(const struct report *report);
struct error *write_sessions_text(const struct report *report);
struct error *write_sessions_csv(const struct report *report);
struct error *write_health_text(const struct report *report);

struct error *write_images_csv(const struct report *report);
struct error *write_symbols_csv(const struct report *report);
struct error *write_callgraph_csv(const struct report *report);
struct error *write_tree_csv(const struct report *report);
struct error *write_difference_csv(const struct report *report);
struct error *write_ratios_csv(const struct report *report);
struct error *write_comparison_csv(const struct report *report);
struct error *write_health_csv(const struct report *report);

struct error *write_activity_text(const struct report *report);
struct error *write_activity_csv(const struct report *report);

struct error *write_waits_text(const struct report *report);
struct error *write_waits_csv(const struct report *report);
struct error *write_waits_folded(const struct report *report);

struct error *write_xml(const struct report *report);
struct error *write_folded(const struct report *report);
struct error *write_pprof(const struct report *report);
struct error *write_callgrind(const struct report *report);
void json_needs(const struct layout *layout, struct profile_needs *needs);
struct error *write_json(const struct report *report);
