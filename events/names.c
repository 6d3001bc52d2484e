// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/names.h"

#include <linux/perf_event.h>

#include "events/table.h"

const struct software_event software_events[SOFTWARE_EVENT_COUNT] = {
	{ "TIMER", "CPU-CLOCK TASK-CLOCK", "Nanoseconds of CPU time, by the kernel's timer",
	  EVENT_TIMER, PERF_COUNT_SW_CPU_CLOCK },
	{ "PAGE_FAULTS", "FAULTS", "Page faults, minor and major", EVENT_SOFTWARE,
	  PERF_COUNT_SW_PAGE_FAULTS },
	{ "CONTEXT_SWITCHES", "CS", "Times that a thread left its CPU", EVENT_SOFTWARE,
	  PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "MINOR_FAULTS", "", "Page faults that needed no I/O", EVENT_SOFTWARE,
	  PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "MAJOR_FAULTS", "", "Page faults that waited for I/O", EVENT_SOFTWARE,
	  PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "CPU_MIGRATIONS", "MIGRATIONS", "Times that a thread ran on after moving to another CPU",
	  EVENT_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "CGROUP_SWITCHES", "", "Context switches to a thread of another cgroup", EVENT_SOFTWARE,
	  SOFTWARE_CGROUP_SWITCHES },
	{ "ALIGNMENT_FAULTS", "", "Unaligned accesses that the kernel reports having completed",
	  EVENT_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "EMULATION_FAULTS", "", "Instructions that the kernel reports having emulated",
	  EVENT_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
};

const struct software_event *software_event_find(const char *name)
{
	for (size_t i = 0; i < SOFTWARE_EVENT_COUNT; i++)
		if (names_equal(software_events[i].name, name) ||
		    words_contain(software_events[i].aliases, name))
			return &software_events[i];
	return NULL;
}

/* A line of events/tables/aliases.txt. `others` ends at ">", which `stand_ins` follows. */
struct alias {
	const char *first, *others, *stand_ins;
};

static bool alias_find(const char *name, struct alias *alias)
{
	table_for_each(row, TABLE_ALIASES) {
		bool found = names_equal(row.key, name);
		const char *rest = row.value;

		for (char word[WORD_MAX]; next_word(&rest, word) && word[0] != '>';)
			found |= names_equal(word, name);
		if (found) {
			*alias = (struct alias){ row.key, row.value, rest };
			return true;
		}
	}
	return false;
}

/* An advertised entry beats one that is only documented, and that one that is only architected. */
static const struct catalog_entry *better_entry(const struct catalog_entry *best,
						const struct catalog_entry *other)
{
	if (!best || !other)
		return best ?: other;
	return other->advertised + other->documented > best->advertised + best->documented ? other :
											     best;
}

static const struct catalog_entry *resolve(const struct catalog *catalog, const char *name,
					   bool takes_stand_ins)
{
	const struct catalog_entry *best = catalog_find(catalog, name);
	struct alias alias;

	if (!alias_find(name, &alias))
		return best;
	best = better_entry(best, catalog_find(catalog, alias.first));
	for (char word[WORD_MAX];
	     next_word(&alias.others, word) && (takes_stand_ins || word[0] != '>');)
		best = better_entry(best, catalog_find(catalog, word));
	return best;
}

const struct catalog_entry *alias_resolve(const struct catalog *catalog, const char *name)
{
	return resolve(catalog, name, true);
}

const struct catalog_entry *alias_resolve_exactly(const struct catalog *catalog, const char *name)
{
	return resolve(catalog, name, false);
}

/* Finds the row of an event, in one section or, for NULL, in any. */
static bool tables_have(const char *section, const char *name)
{
	table_for_each(row, TABLE_EVENTS) {
		const char *rest = row.value;
		char word[WORD_MAX];

		if (section && strcmp(row.section, section) != 0)
			continue;
		if (next_word(&rest, word) && names_equal(word, name))
			return true;
	}
	return false;
}

const char *alias_generic_name(const char *name)
{
	const struct software_event *software = software_event_find(name);
	struct alias alias;

	if (software)
		return software->name;
	return alias_find(name, &alias) && tables_have("architected", alias.first) ? alias.first :
										     "";
}

bool name_is_in_tables(const char *name)
{
	struct alias alias;

	return alias_find(name, &alias) || tables_have(NULL, name);
}
