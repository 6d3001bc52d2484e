// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/describe.h"

#include <ctype.h>
#include <inttypes.h>

#include "events/names.h"
#include "events/table.h"
#include "events/tracepoint.h"

#define MODIFIERS "ukhIGHpPSDWeb"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

static void name_by_code(const struct perf_event_attr *attr, char name[EVENT_NAME_MAX])
{
	/* The upper half may choose among the PMUs of several types of core. */
	uint32_t code = attr->config;

	if (attr->type == PERF_TYPE_HARDWARE && code < ARRAY_SIZE(hardware_names))
		snprintf(name, EVENT_NAME_MAX, "%s", hardware_names[code]);
	else if (attr->type == PERF_TYPE_SOFTWARE && code < ARRAY_SIZE(software_names))
		snprintf(name, EVENT_NAME_MAX, "%s", software_names[code]);
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(name, EVENT_NAME_MAX, "r%" PRIx64, (uint64_t)attr->config);
	else
		snprintf(name, EVENT_NAME_MAX, "type%u.%" PRIx64, attr->type,
			 (uint64_t)attr->config);
}

static bool is_event_name(const char *text, size_t length)
{
	char name[EVENT_NAME_MAX + 1];

	snprintf(name, sizeof(name), "%.*s", (int)MIN(length, EVENT_NAME_MAX), text);
	return name_is_in_tables(name) || software_event_find(name);
}

/* NAME, from NAME:MODIFIERS, NAME/TERMS/ or PMU/NAME,TERMS/MODIFIERS. */
static void name_as_given(const char *given, char name[EVENT_NAME_MAX])
{
	const char *slash = strchr(given, '/'), *colon = strrchr(given, ':');
	size_t length = strcspn(given, "/");

	if (slash && strchr(",/", slash[1 + strcspn(slash + 1, ",/=")]) && slash[1] != '/') {
		given = slash + 1;
		length = strcspn(given, ",/:");
	} else if (!slash && colon && !colon[1 + strspn(colon + 1, MODIFIERS)]) {
		length = colon - given;
	} else if (slash && !is_event_name(given, length)) {
		length = strlen(given); /* a PMU, whose terms are all that tells the event */
	}
	snprintf(name, EVENT_NAME_MAX, "%.*s", (int)MIN(length, EVENT_NAME_MAX - 1), given);
}

/* SUBSYSTEM:NAME, without the terms or modifiers that may follow it. */
static bool name_tracepoint(const char *given, char name[EVENT_NAME_MAX])
{
	size_t first = strcspn(given, ":,/");

	if (given[first] != ':')
		return false;
	snprintf(name, EVENT_NAME_MAX, "%.*s",
		 (int)MIN(first + 1 + strcspn(given + first + 1, ":,/"), EVENT_NAME_MAX), given);
	return true;
}

static struct error *describe_event(const struct file_event *event, struct arena *arena,
				    struct session_event *out)
{
	const struct perf_event_attr *attr = &event->attr;
	char name[EVENT_NAME_MAX] = "";

	if (event->name)
		name_as_given(event->name, name);
	if (!*name)
		name_by_code(attr, name);

	bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT && event->name &&
			     name_tracepoint(event->name, name);

	/* In a profile specification a comma or a colon would end the name. */
	for (char *c = name; *c && !is_tracepoint; c++)
		*c = *c == ',' || *c == ':' ? '.' : (char)toupper((unsigned char)*c);

	const struct software_event *software = software_event_find(name);
	bool is_clock =
		attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	bool is_cycles = attr->type == PERF_TYPE_HARDWARE && !(uint32_t)attr->config;

	*out = (struct session_event){
		.name = arena_strdup(arena, name),
		.generic_name = alias_generic_name(name),
		.description = software	     ? software->description :
			       is_tracepoint ? tracepoint_description(name) :
			       is_cycles     ? CYCLES_DESCRIPTION :
					       "as perf names it",
		.count = attr->freq ? 0 : attr->sample_period,
		.frequency = attr->freq ? MIN(attr->sample_freq, UINT32_MAX) : 0,
		.unit = is_clock ? UNIT_NANOSECONDS : UNIT_EVENTS,
		.kernel = !attr->exclude_kernel,
		.user = !attr->exclude_user,
	};
	TRY_ALLOC(out->name);
	return NULL;
}

/* With several types of core, perf opens an event once for the PMU of each. */
static bool is_for_another_pmu(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return (a->type != b->type || a->config >> 32 != b->config >> 32) && a->freq == b->freq &&
	       a->sample_period == b->sample_period && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_user == b->exclude_user;
}

static void add_core_types(struct import_description *description, size_t index,
			   const struct perf_event_attr *attr)
{
	struct session_event *event = &description->run.events[description->event_of.items[index]];
	uint8_t own = description->cpus.type_of_event.items[index];

	for (uint32_t type = 0; type < description->run.core_type_count; type++) {
		if (own == ANY_CORE_TYPE || own == type) {
			event->core_types |= 1U << type;
			event->codes[type] = attr->config;
		}
	}
}

static struct error *add_event(const struct perf_file *file, size_t index,
			       struct import_description *description)
{
	const struct file_event *event = &file->events.items[index];
	struct session_run *run = &description->run;
	uint32_t *event_of = description->event_of.items;
	struct session_event described;

	event_of[index] = NOT_IMPORTED;
	if (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY)
		return NULL;
	TRY(describe_event(event, &description->arena, &described));
	for (size_t i = 0; i < index; i++) {
		if (event_of[i] != NOT_IMPORTED &&
		    names_equal(run->events[event_of[i]].name, described.name) &&
		    is_for_another_pmu(&file->events.items[i].attr, &event->attr)) {
			event_of[index] = event_of[i];
			add_core_types(description, index, &event->attr);
			return NULL;
		}
	}
	if (file->events.count > SESSION_EVENTS_MAX && !event->has_samples)
		return NULL;
	if (run->event_count == SESSION_EVENTS_MAX)
		return error_hint(
			error_new("it has samples of more than %d events", SESSION_EVENTS_MAX),
			"record fewer at a time");
	event_of[index] = run->event_count;
	run->events[run->event_count++] = described;
	add_core_types(description, index, &event->attr);
	return NULL;
}

/* Of the first sample, or 0. The file's own date is only that of its last copy. */
static uint64_t find_wall_ns(const struct perf_file *file)
{
	if (file->wall_ns)
		return file->wall_ns + file->first_time - (file->wall_at ?: file->last_time);
	vec_for_each(event, &file->events)
		if (event->attr.use_clockid && event->attr.clockid == CLOCK_REALTIME)
			return file->first_time;
	return 0;
}

struct error *import_describe(const struct perf_file *file, const struct import_options *options,
			      struct import_description *out)
{
	uint64_t wall_ns = find_wall_ns(file);
	struct session_run *run = &out->run;

	*run = (struct session_run){
		.id = clock_ns(CLOCK_REALTIME),
		.zero_wall_ns = MIN(wall_ns, INT64_MAX),
		.is_undated = !wall_ns,
		.zero_monotonic_ns = file->first_time,
		.host = file->host ?: "unknown",
		.kernel_release = file->kernel_release ?: "unknown",
		.kernel_machine = file->arch ?: "unknown",
		.source = "import",
		.command = file->command,
		.vmlinux = options->vmlinux,
	};
	TRY(import_cpus_describe(&out->cpus, file, run, &out->arena));
	TRY_ALLOC(vec_resize(&out->event_of, file->events.count));
	for (size_t i = 0; i < file->events.count; i++) {
		const struct file_event *event = &file->events.items[i];

		TRY(add_event(file, i, out));
		if (event->has_samples &&
		    event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
			run->callgraph_depth = CALLGRAPH_UNLIMITED;
	}
	return NULL;
}

void import_description_free(struct import_description *description)
{
	vec_free(&description->event_of);
	import_cpus_free(&description->cpus);
	arena_free(&description->arena);
}
