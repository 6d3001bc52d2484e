// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/count/event_listing.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "events/counters.h"
#include "events/names.h"
#include "events/tracepoint.h"
#include "lib/base/text.h"
#include "report/formats/xml.h"

#define TEXT_COLUMNS 72
/* No count is refused, as a short period is stretched. Front ends take this for a first value. */
#define USUAL_COUNT 100000
#define USUAL_RARE_COUNT 500

struct listed_event {
	const char *name, *description, *remark;
	uint64_t counter_mask; /* 0 if it needs no counter */
	unsigned int min_count;
};

static void print_wrapped(const char *text)
{
	while (*text) {
		size_t length = strlen(text);

		if (length > TEXT_COLUMNS) {
			const char *space = memrchr(text, ' ', TEXT_COLUMNS);

			length = space ? (size_t)(space - text) : TEXT_COLUMNS;
		}
		printf("\t%.*s\n", (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

static void print_as_text(const struct listed_event *event)
{
	const char *separator = "";
	char text[1024];

	text_print_safely(stdout, event->name);
	printf(": (counter: %s", event->counter_mask ? "" : "all");
	for (unsigned int i = 0; i < 64; i++) {
		if (event->counter_mask >> i & 1) {
			printf("%s%u", separator, i);
			separator = ", ";
		}
	}
	puts(")");
	snprintf(text, sizeof(text), "%s%s%s", event->description,
		 event->description[0] && event->remark[0] ? " " : "", event->remark);
	print_wrapped(text);
	printf("\t(min count: %u)\n", event->min_count);
}

static void print_as_xml(const struct listed_event *event)
{
	printf("<event");
	xml_attribute(stdout, "event_name", event->name);
	xml_attribute(stdout, "desc", event->description[0] ? event->description : event->remark);
	printf(" counter_mask=\"%" PRIu64 "\" min_count=\"%u\"/>\n", event->counter_mask ?: 1,
	       event->min_count);
}

static struct error *list_core_type(const struct machine *machine, uint32_t index,
				    void (*print)(const struct listed_event *))
{
	const struct core_type *type = &machine->core_types[index];
	struct counter_budget budget = counters_of(machine, index);
	uint64_t general = ((UINT64_C(1) << budget.general) - 1)
			   << counters_first_general(type, &budget);
	const struct catalog *catalog;

	TRY(catalog_of(machine, index, &catalog));
	vec_for_each(entry, &catalog->entries) {
		bool cycles = type->has_cycles && entry->config == type->cycles_config;
		char remark[64];
		struct listed_event event = { entry->name, entry->description, remark, general,
					      cycles ? USUAL_COUNT : USUAL_RARE_COUNT };

		if (!entry->documented)
			continue;
		if (cycles && budget.fixed)
			event.counter_mask = UINT64_C(1) << counters_cycle_counter(type, &budget);
		snprintf(remark, sizeof(remark), "[r%02" PRIx64 "%s]", entry->config,
			 entry->advertised ? "" : ", not advertised by this PMU");
		print(&event);
	}
	return NULL;
}

static void list_software_events(void (*print)(const struct listed_event *))
{
	for (size_t i = 0; i < SOFTWARE_EVENT_COUNT; i++) {
		const struct software_event *event = &software_events[i];

		print(&(struct listed_event){ event->name, event->description, "", 0,
					      event->kind == EVENT_TIMER ? USUAL_COUNT : 1 });
	}
}

static void print_heading(const struct core_type *type, bool first)
{
	printf("%soprofile: available events for CPU type \"", first ? "" : "\n");
	text_print_safely(stdout, type->display_name);
	puts("\"\n\nLetter case does not matter; perf's names and rNN (a code in hex) work too.\n"
	     "ophelp --metrics lists the metrics that can be derived from them.\n");
}

struct error *event_listing_print(const struct machine *machine, bool xml)
{
	void (*print)(const struct listed_event *) = xml ? print_as_xml : print_as_text;
	bool first = true;

	if (xml) {
		printf("<?xml version=\"1.0\" ?>\n<help_events schemaversion=\"2.0\">\n<header");
		xml_attribute(stdout, "title", machine->core_types[0].display_name);
		puts(" doc=\"See the technical reference manual of the core\"/>");
	} else if (!machine_has_pmu(machine)) {
		puts("Using timer interrupt.\n");
	}
	/* The XML has room for one type of core. */
	for (uint32_t i = 0; i < machine->core_type_count && (first || !xml); i++) {
		if (!machine->core_types[i].has_pmu)
			continue;
		if (!xml)
			print_heading(&machine->core_types[i], first);
		TRY(list_core_type(machine, i, print));
		first = false;
	}
	list_software_events(print);
	if (xml)
		puts("</help_events>");
	else
		puts("\nEach tracepoint, such as block:block_rq_issue, is an event too: see ophelp --list-tracepoints.");
	return NULL;
}

static bool matches_any(const char *const *patterns, const char *name)
{
	bool matches = !*patterns;

	for (; *patterns; patterns++)
		matches |= !fnmatch(*patterns, name, FNM_CASEFOLD) || strcasestr(name, *patterns);
	return matches;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct error *event_listing_print_tracepoints(const struct machine *machine,
					      const char *const *patterns)
{
	CLEANUP(vec_free) VEC(const char *) names = {};
	AUTO(free) char *lines = NULL;

	TRY(tracepoints_list(machine, &lines));
	for (char *rest = lines, *name; (name = strsep(&rest, "\n"));)
		TRY_ALLOC(!*name || !matches_any(patterns, name) || vec_push(&names, name));
	if (!names.count)
		return error_hint(error_new("No tracepoint matches."),
				  "those of a module exist only while it is loaded");
	vec_sort(&names, compare_names);
	vec_for_each(name, &names) {
		text_print_safely(stdout, *name);
		putchar('\n');
	}
	return NULL;
}
