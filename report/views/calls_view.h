/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opreport --calls: the writers, and what they share. */
#pragma once

#include "report/analysis/call_changes.h"
#include "report/formats/json.h"
#include "report/report.h"

/* False if the request divides by what probe data does not keep. */
bool calls_can_select(const struct request *request, const struct spec *spec);
/* As calls_load(), but it is an error if there is nothing to show. */
struct error *calls_load_view(const struct request *request, const struct spec *spec,
			      const struct notifier *notifier, struct calls **out);

typedef VEC(const struct call_function *) function_list;

/* The functions that are not hidden, by group and then as --sort, -r and --inclusive ask. */
struct error *calls_list_functions(const struct report *report, function_list *list);
/* Which figures are lower bounds: "count", "time", both with a space between, or "". */
const char *calls_at_least(unsigned int doubts);
const char *calls_image_name(const struct report *report, const char *path);

struct error *write_calls_text(const struct report *report);
struct error *write_calls_csv(const struct report *report);
struct error *write_calls_json(const struct report *report);
/* The members of the object that describes one run. */
void json_write_calls(struct json *json, const struct calls *calls);
void json_write_call_changes(struct json *json, const change_list *changes);
