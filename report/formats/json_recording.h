/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The members that describe a recording, in the JSON export and in the page alike. */
#pragma once

#include "report/formats/json.h"
#include "report/model/profile.h"

/* sessions, events, health, warnings, marks and losses: see docs/profile.schema.json. */
struct error *json_write_recording(struct json *json, const struct profile *profile);
/* The members of one item of `threads`. */
void json_write_thread(struct json *json, const struct profile_thread *thread);
