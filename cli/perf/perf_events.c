// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/perf/perf_events.h"

#include <ctype.h>
#include <inttypes.h>

#include "cli/shell/command.h"
#include "events/names.h"
#include "events/table.h"

#define MODIFIERS "ukpP"

struct error *perf_events_take(struct perf_events *events, struct translation *translation,
			       const char *list)
{
	char *rest = arena_strdup(&translation->strings, list);

	TRY_ALLOC(rest);
	if (strpbrk(list, "/{}"))
		return error_hint(
			error_new("%s: perf's PMU terms and groups are not supported", list),
			"list events by name or as rNN, with commas between them");
	while (rest)
		TRY_ALLOC(vec_push(&events->names, strsep(&rest, ",")));
	return NULL;
}

static const char *own_name(const struct perf_events *events, const struct machine *machine,
			    const char *name)
{
	if (names_equal(name, "task-clock"))
		return "TIMER";
	if (events->is_for_counting || machine_has_pmu(machine) ||
	    strcmp(alias_generic_name(name), CYCLES_NAME) != 0)
		return name;
	notify(&command_notifier, "this machine has no PMU to count %s: sampling TIMER instead",
	       name);
	return "TIMER";
}

/* A misspelt event with modifiers must not pass for a tracepoint. */
static size_t name_length(const struct machine *machine, const char *given)
{
	size_t first = strcspn(given, ":");
	const char *second = given + first + !!given[first];

	return second[strspn(second, MODIFIERS)] ? event_name_length(machine, given) : first;
}

static struct error *translate(const struct perf_events *events, const struct machine *machine,
			       const char *given, struct translation *translation)
{
	size_t length = name_length(machine, given);
	const char *name = arena_printf(&translation->strings, "%.*s", (int)length, given);
	const char *letters = given + length + !!given[length];

	TRY_ALLOC(name);

	bool user = strchr(letters, 'u'), kernel = strchr(letters, 'k');

	if (isdigit((unsigned char)*letters)) /* it is a spec of ours already */
		return translation_add(translation, "--events=%s", given);
	if (letters[strspn(letters, MODIFIERS)])
		return error_hint(
			error_new("%s: this modifier is not supported", given),
			"an event may end in :u for user mode or :k for the kernel; ophelp lists the events");
	if (strpbrk(letters, "pP"))
		notify(&command_notifier,
		       "%s: there is no precise sampling, so a sample may land a few instructions late",
		       given);
	if (!user && !kernel) {
		user = !events->kernel_only;
		kernel = !events->user_only;
	}
	name = own_name(events, machine, name);
	if (events->is_for_counting)
		return translation_add(translation, "--events=%s:0:%d:%d", name, kernel, user);
	return translation_add(translation, "--events=%s:%" PRIu64 ":0:%d:%d", name, events->period,
			       kernel, user);
}

struct error *perf_events_translate(const struct perf_events *events, const struct machine *machine,
				    struct translation *translation)
{
	vec_for_each(name, &events->names)
		TRY(translate(events, machine, *name, translation));
	if (events->names.count || !(events->period || events->user_only || events->kernel_only))
		return NULL;

	struct event_set defaults;

	TRY(event_set_resolve(machine, NULL, 0, 0, NULL, &defaults));
	return translate(events, machine, defaults.events[0].name, translation);
}
