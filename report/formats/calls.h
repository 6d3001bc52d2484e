/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layouts that probe data has of its own. */
#pragma once

#include "report/analysis/call_rows.h"
#include "report/formats/json.h"

struct error *write_calls_text(const struct report *report);
struct error *write_calls_json(const struct report *report);
/* The members of the object that describes one run. */
void json_write_calls(struct json *json, const struct calls *calls);
void json_write_call_changes(struct json *json, const change_list *changes);
