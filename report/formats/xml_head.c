// SPDX-License-Identifier: GPL-2.0-or-later
/* The start of an XML report: the machine, the options, the events and the classes. */
#include "report/formats/xml.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "report/formats/text.h"

/* U+FFFE and U+FFFF are good UTF-8, but no characters to XML. */
static bool is_forbidden(const char *text)
{
	return text_starts_with(text, "\xef\xbf\xbe") || text_starts_with(text, "\xef\xbf\xbf");
}

static void write_escaped(FILE *out, const char *text)
{
	static const char special[] = "&<>\"'";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&apos;" };

	while (*text) {
		size_t length = is_forbidden(text) ? 0 : text_printable_length(text);
		const char *found = strchr(special, *text);

		if (found)
			fputs_unlocked(entities[found - special], out);
		else if (length)
			fwrite_unlocked(text, 1, length, out);
		else
			fprintf(out, "\\x%02x", (unsigned char)*text);
		text += MAX(length, 1);
	}
}

void xml_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	write_escaped(out, value);
	fputc('"', out);
}

static void write_list(FILE *out, const char *name, const string_list *list)
{
	if (!list->count)
		return;
	fprintf(out, " %s=\"", name);
	vec_for_each(item, list) {
		write_escaped(out, *item);
		fputc(item == vec_last(list) ? '"' : ',', out);
	}
}

static void write_flag(FILE *out, const char *name, bool is_set)
{
	if (is_set)
		xml_attribute(out, name, "true");
}

/* As OProfile names them: Cortex-A9 is armv7-ca9, and ARMv7 ends with the Cortex-A17. */
static void write_processor(FILE *out, const char *core)
{
	uint64_t number;

	if (!strcmp(core, "cortex-a8"))
		xml_attribute(out, "processor", "armv7");
	else if (text_starts_with(core, "cortex-a") &&
		 text_to_u64(core + strlen("cortex-a"), 10, &number))
		fprintf(out, " processor=\"armv%d-ca%" PRIu64 "\"", number <= 17 ? 7 : 8, number);
	else if (text_starts_with(core, "arm11"))
		xml_attribute(out, "processor", strstr(core, "mpcore") ? "mpcore" : "armv6");
	else
		xml_attribute(out, "processor", core);
}

static void write_machine(FILE *out, const struct columns *columns)
{
	const struct profile *profile = columns->profile;
	const struct profile_session *session = profile->sessions.items;
	const char *machine = session->kernel_machine, *core = NULL;
	uint32_t khz = 0;

	vec_for_each(type, &profile->core_types) {
		if (type->is_selected && (!core || type->khz > khz)) {
			core = type->name;
			khz = type->khz;
		}
	}
	if (text_starts_with(machine, "arm") || text_starts_with(machine, "aarch64"))
		machine = "arm";
	xml_attribute(out, "cputype", !strcmp(machine, "x86_64") ? "x86-64" : machine);
	write_processor(out, core ?: "");
	if (columns->axis == &dimensions[DIMENSION_CPU])
		fprintf(out, " separatedcpus=\"%" PRIu32 "\"", session->cpu_count);
	fprintf(out, " mhz=\"%g\"", khz / 1000.0);
}

static void write_options(FILE *out, const struct request *request, const struct layout *layout)
{
	fputs("<options", out);
	write_list(out, "session", &request->spec.values[SPEC_SESSION]);
	write_flag(out, "debuginfo", layout->debug_info);
	write_flag(out, "details", layout->details);
	write_flag(out, "excludedependent", request->exclude_dependent);
	write_list(out, "excludesymbols", &request->exclude_symbols);
	write_list(out, "includesymbols", &request->include_symbols);
	write_list(out, "imagepath", &request->search.image_paths);
	write_list(out, "merge", &request->merge_words);
	fputs("/>\n", out);
}

static void write_setup(FILE *out, const struct columns *columns)
{
	fputs("<setup>\n", out);
	for (size_t i = 0; i < columns->event_count; i++) {
		const struct profile_event *event = column_event(columns, i);

		if (text_is_timer_mode(columns)) {
			fprintf(out, "<timersetup rtcinterrupts=\"%" PRIu64 "\"/>\n",
				NSEC_PER_SEC / event->count);
			continue;
		}
		fprintf(out, "<eventsetup id=\"%zu\"", i);
		xml_attribute(out, "eventname", event->name);
		fprintf(out, " unitmask=\"0\" setupcount=\"%" PRIu64 "\"/>\n", event->count);
	}
	fputs("</setup>\n", out);
}

static void write_classes(FILE *out, const struct columns *columns)
{
	fputs("<classes>\n", out);
	for (size_t i = 0; i < columns->list.count; i++) {
		fprintf(out, "<class name=\"c%zu\"", i);
		if (columns->axis == &dimensions[DIMENSION_CPU])
			xml_attribute(out, "cpu", columns->list.items[i].label);
		if (columns->event_count > 1)
			fprintf(out, " event=\"%zu\"", i % columns->event_count);
		fputs("/>\n", out);
	}
	fputs("</classes>\n", out);
}

void xml_write_head(const struct report *report, const struct columns *columns)
{
	FILE *out = report->out;

	fputs("<?xml version=\"1.0\" ?>\n<profile schemaversion=\"3.1\"", out);
	write_machine(out, columns);
	xml_attribute(out, "title", report->layout->command_line);
	fputs(">\n", out);
	write_options(out, report->request, report->layout);
	write_setup(out, columns);
	if (columns->list.count > 1)
		write_classes(out, columns);
}
