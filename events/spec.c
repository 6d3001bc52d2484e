// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/spec.h"

#include <ctype.h>
#include <inttypes.h>

#include "lib/base/text.h"

static struct error *with_syntax(struct error *err, bool with_count)
{
	return error_hint(err,
			  "an event is %s, with 0 or 1 for KERNEL and USER: CPU_CYCLES:%s0:1:1",
			  with_count ? "NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]" :
				       "NAME[:UNITMASK[:KERNEL[:USER]]]",
			  with_count ? "100000:" : "");
}

static bool append_upper(char name[EVENT_NAME_MAX], const char *text)
{
	size_t length = strlen(name);

	if (length + strlen(text) >= EVENT_NAME_MAX)
		return false;
	for (; *text; text++)
		name[length++] = toupper((unsigned char)*text);
	name[length] = '\0';
	return true;
}

static bool parse_unit_mask(const char *field, struct event *event)
{
	uint64_t mask;

	if (!field || !field[0])
		return true;
	if (!text_to_u64(field, 0, &mask))
		return isalpha((unsigned char)field[0]) && append_upper(event->name, ".") &&
		       append_upper(event->name, field);
	event->unit_mask = mask;
	return mask <= 0xff;
}

static bool parse_mode(const char *field, bool *mode)
{
	*mode = !field || strcmp(field, "0") != 0;
	return !field || !field[0] || !strcmp(field, "0") || !strcmp(field, "1");
}

static struct error *parse_fields(const char *name, char *rest, bool with_count,
				  struct event *event)
{
	const char *count = with_count ? strsep(&rest, ":") : NULL;
	const char *mask = strsep(&rest, ":");
	const char *kernel = strsep(&rest, ":");
	const char *user = strsep(&rest, ":");

	if (!name[0])
		return error_new("An event has no name");
	if (!append_upper(event->name, name))
		return event_error_unknown(name);
	/* A tracepoint's name stays as it was typed. */
	if (strchr(name, ':'))
		memcpy(event->name, name, strlen(name));
	/* perf_event_open() refuses a period with the top bit set. */
	if (count && count[0] &&
	    (!text_to_u64(count, 0, &event->count) || event->count > INT64_MAX))
		return error_new("Invalid count for event %s: it must be a whole number below 2^63",
				 name);
	if (!parse_unit_mask(mask, event))
		return error_new("Invalid unit mask %s for event %s", mask, name);
	if (!parse_mode(kernel, &event->kernel) || !parse_mode(user, &event->user))
		return error_new("Invalid kernel or user field for event %s", name);
	if (rest)
		return error_new("Too many fields for event %s", name);
	if (!event->kernel && !event->user)
		return error_new("Event %s counts in neither kernel nor user mode", name);
	return NULL;
}

struct error *spec_parse(const char *spec, size_t name_length, bool with_count, struct event *event)
{
	CLEANUP(free_auto) char *fields = strdup(spec);

	TRY_ALLOC(fields);

	char *rest = fields + name_length;

	strsep(&rest, ":");

	struct error *err = parse_fields(fields, rest, with_count, event);

	return err ? with_syntax(err, with_count) : NULL;
}

void event_format_spec(const struct event *event, char spec[EVENT_SPEC_MAX])
{
	snprintf(spec, EVENT_SPEC_MAX, "%s:%" PRIu64 ":%" PRIu32 ":%d:%d", event->name,
		 event->count, event->unit_mask, event->kernel, event->user);
}
