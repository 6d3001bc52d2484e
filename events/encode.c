// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/encode.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>

#include "events/names.h"
#include "events/table.h"
#include "events/tracepoint.h"
#include "lib/base/text.h"

#define UNKNOWN_EVENT "Cannot find event "
#define X86_UNIT_MASK_SHIFT 8

struct error *event_error_unknown(const char *name)
{
	return error_new(UNKNOWN_EVENT "%s", name);
}

const char *event_error_unknown_name(const struct error *err)
{
	return text_starts_with(err->message, UNKNOWN_EVENT) ?
		       err->message + strlen(UNKNOWN_EVENT) :
		       NULL;
}

static bool parse_raw_code(const char *name, uint64_t *code)
{
	return toupper((unsigned char)name[0]) == 'R' && text_to_u64(name + 1, 16, code);
}

static bool is_cycles_name(const char *name)
{
	return names_equal(name, CYCLES_NAME) || names_equal(name, "CYCLES");
}

static struct error *no_pmu_error(const struct event *event)
{
	return error_hint(
		error_new("You cannot specify any performance counter events: "
			  "this machine has no PMU to count %s",
			  event->name),
		"use the timer: opcontrol --start --event=TIMER, or -e TIMER with operf and ocount; "
		"opscope doctor tells why there is no PMU");
}

static struct error *unit_mask_error(const char *mask, const char *name)
{
	return error_hint(
		error_new("Invalid unit mask %s for event %s", mask, name),
		"give 0; only x86 events have unit masks, which ophelp lists as NAME.MASK");
}

static struct error *machine_knows(const struct machine *machine, const char *name, bool *known)
{
	*known = software_event_find(name);
	for (uint32_t i = 0; i < machine->core_type_count && !*known; i++) {
		const struct catalog *catalog;

		TRY(catalog_of(machine, i, &catalog));
		*known = alias_resolve(catalog, name);
	}
	return NULL;
}

static bool is_name_of_event(const struct machine *machine, const char *name)
{
	uint64_t code;
	bool known;

	error_free(machine_knows(machine, name, &known));
	return known || parse_raw_code(name, &code) || name_is_in_tables(name);
}

/* Whether the second field of `fields` completes a name, and is no count or unit mask. */
static bool names_tracepoint(const struct machine *machine, char fields[EVENT_NAME_MAX])
{
	const char *second = strchr(fields, ':') + 1;
	char first[EVENT_NAME_MAX];
	bool has_capitals = false;
	struct tracepoint found;

	snprintf(first, sizeof(first), "%.*s", (int)(second - 1 - fields), fields);
	/* 9p:9p_client_req begins with a digit, and timer:timer_start with an event. */
	if (!*first || !(isalpha((unsigned char)*second) || strpbrk(second, "_*")))
		return false;
	for (const char *c = first; *c; c++)
		has_capitals |= isupper((unsigned char)*c) != 0;
	if (!has_capitals && (!strcmp(first, "timer") || !is_name_of_event(machine, first)))
		return true;

	AUTO(error_free) struct error *err = tracepoint_find(machine, fields, &found);

	return !err;
}

size_t event_name_length(const struct machine *machine, const char *spec)
{
	size_t first = strcspn(spec, ":");
	size_t both = spec[first] ? first + 1 + strcspn(spec + first + 1, ":") : first;
	char fields[EVENT_NAME_MAX];

	snprintf(fields, sizeof(fields), "%.*s", (int)MIN(both, EVENT_NAME_MAX), spec);
	return strchr(fields, ':') && names_tracepoint(machine, fields) ? both : first;
}

/* For a name that lacks its subsystem. */
static void suggest_tracepoint(const struct machine *machine, const char *name, char *text,
			       size_t size)
{
	AUTO(free) char *lines = NULL;
	AUTO(error_free) struct error *err = tracepoints_list(machine, &lines);

	if (!err && strchr(name, '_'))
		names_suggest_among(lines, name, text, size);
}

/* Says why no type of core has `event`. */
static struct error *unavailable_error(const struct machine *machine, const struct event *event)
{
	char name[EVENT_NAME_MAX], nearest[4 * EVENT_NAME_MAX];
	char *mask = memcpy(name, event->name, sizeof(name));
	uint64_t code;
	bool known;

	strsep(&mask, ".");
	TRY(machine_knows(machine, name, &known));

	bool raw = parse_raw_code(name, &code);

	if (!machine_has_pmu(machine) && (known || raw || name_is_in_tables(name)))
		return no_pmu_error(event);
	if (known && mask)
		return unit_mask_error(mask, name);

	struct error *err = names_suggest(machine, event->name, nearest, sizeof(nearest));

	if (err)
		return err;
	err = event_error_unknown(event->name);
	if (raw)
		return error_hint(err, "the codes of this PMU end at r%" PRIx64,
				  catalog_config_limit(&machine->core_types[0]));
	if (name_is_in_tables(event->name))
		return error_hint(err,
				  "other cores have it, but not this one; ophelp lists its events");
	if (!nearest[0])
		suggest_tracepoint(machine, event->name, nearest, sizeof(nearest));
	if (nearest[0])
		return error_hint(err, "did you mean %s? ophelp lists all events", nearest);
	return error_hint(err, "ophelp lists the events of this machine");
}

static void encode_for_all_types(const struct machine *machine, uint32_t type, uint64_t config,
				 struct event *event)
{
	for (uint32_t i = 0; i < machine->core_type_count; i++)
		event->encodings[i] = (struct event_encoding){
			.available = true,
			.type = type,
			.config = config,
			.code = config,
		};
}

static void encode_software(const struct machine *machine, const struct software_event *software,
			    struct event *event)
{
	event->kind = software->kind;
	event->generic_name = software->name;
	event->description = software->description;
	encode_for_all_types(machine, PERF_TYPE_SOFTWARE, software->config, event);
}

static struct error *encode_tracepoint(const struct machine *machine, struct event *event)
{
	struct tracepoint found;

	TRY(tracepoint_find(machine, event->name, &found));
	event->is_probe = found.is_probe;
	event->kind = EVENT_SOFTWARE;
	event->description = tracepoint_description(event->name);
	encode_for_all_types(machine, PERF_TYPE_TRACEPOINT, found.id, event);
	return NULL;
}

/* The first ARMv7 cores, and those of other makers, do not promise it. */
static bool has_cycles_event(const struct core_type *type)
{
	return text_starts_with(type->name, "cortex-a") && strcmp(type->name, "cortex-a5") != 0 &&
	       strcmp(type->name, "cortex-a8") != 0;
}

static void set_encoding(const struct machine *machine, uint32_t core_type, uint64_t config,
			 struct event *event)
{
	const struct core_type *type = &machine->core_types[core_type];
	bool has_masks = machine_arch(machine)->has_unit_masks;

	if (has_masks && event->unit_mask)
		config = (config & ~(UINT64_C(0xff) << X86_UNIT_MASK_SHIFT)) |
			 event->unit_mask << X86_UNIT_MASK_SHIFT;

	bool is_tied = (type->driver == PMU_ARMV6 || type->driver == PMU_ARMV7) &&
		       config == type->cycles_config;

	event->encodings[core_type] = (struct event_encoding){
		.available = true,
		.takes_only_cycle_counter = is_tied,
		.has_cycles_event = is_tied && has_cycles_event(type),
		.type = type->pmu_type,
		.config = config,
		/* AMD keeps the top of the event number in bits 32 to 35. */
		.code = has_masks ? (config & 0xff) | (config >> 24 & 0xf00) : config,
	};
}

static void describe(const struct catalog *catalog, const struct catalog_entry *entry,
		     struct event *event)
{
	const struct catalog_entry *usual = catalog_find_config(catalog, entry->config);

	if (!event->description[0])
		event->description =
			usual->description[0] ? usual->description : entry->description;
	if (!event->generic_name[0])
		event->generic_name = alias_generic_name(entry->name);
	if (!event->generic_name[0])
		event->generic_name = alias_generic_name(event->name);
	if (!event->generic_name[0] && (usual->origins & FROM_ARCHITECTURE))
		event->generic_name = usual->name;
}

void event_encode_entry(const struct machine *machine, uint32_t core_type,
			const struct catalog_entry *entry, struct event *event)
{
	set_encoding(machine, core_type, entry->config, event);
	event->encodings[core_type].unadvertised = !entry->advertised;
	describe(machine->core_types[core_type].catalog, entry, event);
}

static struct error *encode_on_type(const struct machine *machine, uint32_t core_type,
				    const struct notifier *notifier, struct event *event)
{
	const struct core_type *type = &machine->core_types[core_type];
	const struct catalog *catalog;
	uint64_t code;

	/* The usual case needs no catalog, and so no libpfm4. */
	if (type->has_cycles && is_cycles_name(event->name)) {
		set_encoding(machine, core_type, type->cycles_config, event);
		return NULL;
	}
	TRY(catalog_of(machine, core_type, &catalog));

	const struct catalog_entry *entry = alias_resolve(catalog, event->name);
	const struct catalog_entry *namesake = catalog_find(catalog, event->name);

	if (!entry && parse_raw_code(event->name, &code) && code <= catalog_config_limit(type)) {
		set_encoding(machine, core_type, code, event);
		entry = catalog_find_config(catalog, code);
	}
	if (!entry)
		return NULL;
	if (namesake && namesake->config != entry->config)
		notify(notifier, "%s has no %s; counting %s there instead", type->name, event->name,
		       entry->name);
	event_encode_entry(machine, core_type, entry, event);
	return NULL;
}

/*
 * Where one type of core has an event and another disowns it, zeros from the second would pass for
 * a measurement. If none claims it, the user may know better than the PMU, so it is programmed.
 */
static void settle_unadvertised(const struct machine *machine, const struct notifier *notifier,
				struct event *event)
{
	bool claimed = false;
	uint64_t code;

	for (uint32_t i = 0; i < machine->core_type_count; i++)
		claimed |= event->encodings[i].available && !event->encodings[i].unadvertised;
	for (uint32_t i = 0; i < machine->core_type_count; i++) {
		struct event_encoding *encoding = &event->encodings[i];
		const char *core = machine->core_types[i].label;

		if (encoding->unadvertised && claimed && !parse_raw_code(event->name, &code))
			*encoding = (struct event_encoding){};
		if (!encoding->available)
			notify(notifier, "%s is n/a on %s: what runs on CPU %s is left out of it",
			       event->name, core, machine->core_types[i].cpu_list);
		else if (encoding->unadvertised)
			notify(notifier,
			       "warning: %s does not advertise %s; programming 0x%02" PRIx64
			       " anyway, which may count nothing",
			       core, event->name, encoding->code);
	}
}

static struct error *encode_hardware(const struct machine *machine, const struct notifier *notifier,
				     struct event *event)
{
	bool available = false, cycles = true;

	for (uint32_t i = 0; i < machine->core_type_count; i++) {
		const struct core_type *type = &machine->core_types[i];

		if (type->has_pmu)
			TRY(encode_on_type(machine, i, notifier, event));
		if (!event->encodings[i].available)
			continue;
		available = true;
		cycles &= type->has_cycles && event->encodings[i].config == type->cycles_config;
	}
	if (!available)
		return unavailable_error(machine, event);
	settle_unadvertised(machine, notifier, event);
	event->kind = cycles ? EVENT_CYCLES : EVENT_HARDWARE;
	if (cycles) {
		event->generic_name = CYCLES_NAME;
		event->description = CYCLES_DESCRIPTION;
	} else if (event->unit_mask) {
		/* What the catalog said was of another mask. */
		event->generic_name = event->description = "";
	}
	if (!event->description[0])
		event->description = "See the manual of the core";
	return NULL;
}

struct error *event_encode(const struct machine *machine, const struct notifier *notifier,
			   struct event *event)
{
	const struct software_event *software = software_event_find(event->name);

	event->generic_name = event->description = "";
	if (software)
		encode_software(machine, software, event);
	else if (strchr(event->name, ':'))
		TRY(encode_tracepoint(machine, event));
	else
		TRY(encode_hardware(machine, notifier, event));

	if (event->unit_mask &&
	    (!event_is_hardware(event) || !machine_arch(machine)->has_unit_masks)) {
		char mask[16];

		snprintf(mask, sizeof(mask), "0x%" PRIx32, event->unit_mask);
		return unit_mask_error(mask, event->name);
	}
	if (event_is_of_scheduler(event) && !event->kernel)
		notify(notifier,
		       "warning: threads are switched in kernel mode, which %s leaves out",
		       event->name);
	if (event_is_tracepoint(event) && !event->kernel)
		notify(notifier,
		       "warning: most tracepoints fire in kernel mode, which %s leaves out",
		       event->name);
	return NULL;
}
