/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes JSON, putting in the commas. `key` is NULL for an item of an array, or the root. */
#pragma once

#include "lib/base/util.h"

struct json {
	FILE *out;
	/* For people: control characters become the text \xNN, as bytes that are not UTF-8 do. */
	bool is_for_display;
	bool needs_comma;
	unsigned int depth;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

/* NULL is null. The result is harmless on a terminal and inside HTML. */
void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t number);
void json_bool(struct json *json, const char *key, bool value);
/* In milliseconds, as `time:` takes them. */
void json_time(struct json *json, const char *key, uint64_t time_us);
/* A string, since many readers hold only 53 bits of a number. */
void json_address(struct json *json, const char *key, uint64_t address);
/* An id that counts from 1, as an index that counts from 0, or null. */
void json_index(struct json *json, const char *key, uint32_t id);
/* A value of our own making. */
void json_printf(struct json *json, const char *key, const char *format, ...) PRINTF(3, 4);
