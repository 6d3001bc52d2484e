// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/model/gaps.h"

#include <inttypes.h>

#include "lib/session/unsampled.h"

#define LOSS_ALARM_PERCENT 0.01 /* above which OProfile's scripts expect its warnings */
#define UNSAMPLED_PERCENT 1.0
#define UNNAMED_PERCENT 1.0
#define UNNAMED_IMAGES_TOLD 5

static const char *path_of(const struct profile *profile, uint32_t image)
{
	return profile->images.items[image].recorded.path;
}

/* Of the event that lost most. Older sessions say only how many samples were lost. */
static double lost_percent(const struct profile *profile)
{
	const struct health *health = &profile->health;
	double percent = 0;

	if (health->notes[NOTE_BALANCED] < health->runs)
		return percent_of(health->notes[NOTE_LOST], health_lost(health) + health->kept);
	u64_map_for_each(entry, &health->unsampled)
		if (!strcmp(path_of(profile, entry->key), unsampled_path(UNSAMPLED_LOST)))
			percent = MAX(
				percent,
				percent_of(entry->value,
					   profile->events.items[entry->key >> 32].weights.all));
	return percent;
}

static void tell_losses(const struct profile *profile, const struct notifier *notifier)
{
	const struct health *health = &profile->health;
	bool is_from_module = !strcmp(profile->sessions.items[0].source, "module");
	double overflowed = lost_percent(profile);
	double percent = overflowed +
			 percent_of(health->damaged_samples, health_lost(health) + health->kept);

	if (percent > LOSS_ALARM_PERCENT && health->notes[NOTE_LOST] && is_from_module)
		notify(notifier,
		       "WARNING! The OProfile kernel driver reports sample buffer overflows.");
	if (percent > LOSS_ALARM_PERCENT)
		notify(notifier,
		       "WARNING: Lost samples detected! See opreport --health for details.");
	if (health->notes[NOTE_LOST])
		notify(notifier,
		       "warning: %" PRIu64
		       " samples were lost to sample buffer overflows (%.2f%%); "
		       "sample less often, or raise --cpu-buffer-size",
		       health->notes[NOTE_LOST], overflowed);
	if (health->notes[NOTE_LOST_SIDEBAND])
		notify(notifier,
		       "warning: %" PRIu64 " records of mappings and processes were lost, "
		       "so some samples may be in [unknown]",
		       health->notes[NOTE_LOST_SIDEBAND]);
	if (health->notes[NOTE_LOST_SWITCHES])
		notify(notifier,
		       "warning: %" PRIu64 " records of context switches were lost, and with them "
		       "the waits under way; record with a larger --cpu-buffer-size",
		       health->notes[NOTE_LOST_SWITCHES]);
	if (health->notes[NOTE_THROTTLED])
		notify(notifier,
		       "warning: the kernel throttled sampling for %.1f ms; sample less often, "
		       "or raise kernel.perf_event_max_sample_rate",
		       health->notes[NOTE_THROTTLED] / 1e6);
}

static void tell_damage(const struct health *health, const struct notifier *notifier)
{
	if (health->damaged_bytes || health->damaged_samples)
		notify(notifier,
		       "warning: the session is damaged: %" PRIu64 " bytes and at least %" PRIu64
		       " samples are left out",
		       health->damaged_bytes, health->damaged_samples);
	if (health->cut_segments)
		notify(notifier,
		       "warning: %" PRIu32 " of the session's files are cut short or still being "
		       "written, and their last samples are left out",
		       health->cut_segments);
	if (health->dropped_segments)
		notify(notifier,
		       "warning: the oldest %" PRIu32 " of the session's files are gone, "
		       "as happens under --max-size",
		       health->dropped_segments);
	if (health->unfinished_runs)
		notify(notifier,
		       "note: the recording has no end: it is still running, or was killed");
}

/* Each text once, however many CPUs or segments repeat it. */
static void tell_notes(const struct profile *profile, const struct notifier *notifier)
{
	CLEANUP(intern_table_free) struct intern_table told = {};

	if (profile->health.notes[NOTE_UNSAMPLED])
		notify(notifier, "warning: CPUs ran unsampled for %.1f ms in all",
		       profile->health.notes[NOTE_UNSAMPLED] / 1e6);
	vec_for_each(kept, &profile->notes) {
		const struct session_note *note = &kept->note;
		uint32_t known = intern_count(&told);

		if ((note->kind == NOTE_WARNING || note->kind == NOTE_UNSAMPLED) && *note->text &&
		    intern_string(&told, note->text) > known)
			notify(notifier, "warning: %s", note->text);
	}
}

static void tell_unsampled(const struct profile *profile, const struct profile_event *event,
			   const struct notifier *notifier)
{
	CLEANUP(vec_free) health_gap_list gaps = {};
	uint64_t weight = 0;

	/* The rows are there in any case. */
	error_free(health_list_unsampled(&profile->health, event - profile->events.items, &gaps));
	vec_for_each(gap, &gaps)
		weight += gap->weight;
	if (!gaps.count || percent_of(weight, event->weights.all) < UNSAMPLED_PERCENT)
		return;

	const char *path = path_of(profile, gaps.items->image);

	notify(notifier, "warning: %.1f%% of %s is " UNSAMPLED_NAME "%s %s: %s",
	       percent_of(weight, event->weights.all), event->name,
	       gaps.count > 1 ? ", above all as" : "", unsampled_cause_in(path),
	       unsampled_explanation(path));
}

static void tell_event(const struct profile *profile, const struct profile_event *event,
		       const struct notifier *notifier)
{
	if (!profile_can_count(profile, event))
		notify(notifier, "note: %s is n/a: none of the selected cores has it", event->name);
	else if (!cost_is_any(event->recorded) && profile->health.notes[NOTE_UNSAMPLED])
		notify(notifier, "warning: %s has no samples, and was not counted all the time",
		       event->name);
	else if (!cost_is_any(event->recorded))
		notify(notifier, "warning: %s never fired%s", event->name,
		       event->unadvertised ? ": this core does not claim to count it" :
					     ", or less often than its count");
	else if (!cost_is_any(event->total) && profile->cells.count)
		notify(notifier, "note: %s has no samples in this selection", event->name);
	tell_unsampled(profile, event, notifier);
	if (!event->total.raw)
		return;
	if (event->longest_period)
		notify(notifier,
		       "note: the period of %s was stretched, up to %" PRIu64
		       ", to hold the overhead; "
		       "the %" PRIu64 " samples taken are weighed to match",
		       event->name, event->longest_period, event->total.raw);
	if (event->read_at_ticks)
		notify(notifier,
		       "note: %s was read at timer ticks: its total is exact, but its split between "
		       "functions follows time",
		       event->name);
	if (event->counts_differ)
		notify(notifier,
		       "note: %s was recorded with different counts; one sample here is %" PRIu64
		       " events",
		       event->name, event->count);
}

static bool is_imported(const struct profile *profile)
{
	vec_for_each(session, &profile->sessions)
		if (strcmp(session->source, "import") != 0)
			return false;
	return true;
}

static struct error *tell_stacks(const struct profile *profile, const struct notifier *notifier)
{
	const struct health *health = &profile->health;
	CLEANUP(vec_free) health_cut_list cuts = {};
	CLEANUP(arena_free) struct arena strings = {};
	const char *shares = profile_truncated_shares(profile, NULL, &strings);

	TRY_ALLOC(shares);
	TRY(health_list_cuts(health, profile_first_event(profile), &cuts));
	if (cuts.count)
		notify(notifier,
		       "warning: %" PRIu64 " of %" PRIu64 " stacks (%s) are truncated, most often "
		       "in %s (%s); see opreport --health",
		       health->truncated, health->selected, shares,
		       profile->images.items[cuts.items->image].short_name, cuts.items->reason);
	if (health->limited && is_imported(profile))
		notify(notifier,
		       "note: %" PRIu64 " of %" PRIu64
		       " stacks have no callers; perf records them with --call-graph",
		       health->limited, health->selected);
	else if (health->limited)
		notify(notifier,
		       "note: --callgraph=DEPTH limited %" PRIu64 " of %" PRIu64 " stacks",
		       health->limited, health->selected);
	if (health->kernel_cut)
		notify(notifier,
		       "note: the kernel part of %" PRIu64 " of %" PRIu64 " stacks is cut",
		       health->kernel_cut, health->selected);
	return NULL;
}

static const char *remedy_for_names(const struct profile *profile,
				    const struct session_image *image)
{
	switch (image->kind) {
	case IMAGE_FILE:
		if (!(image->flags & IMAGE_UNREAD))
			return "install its debug file, or give --debug-dir or --root";
		return is_imported(profile) ? "import again with --root or --image-path" :
					      "the file could not be read while recording";
	case IMAGE_ANONYMOUS:
		return "have the JIT write /tmp/perf-PID.map";
	case IMAGE_UNKNOWN:
		return "the addresses are in no known mapping";
	case IMAGE_VDSO:
		return "the kernel strips it";
	default:
		return is_imported(profile) ?
			       "import again with --kallsyms or --vmlinux" :
			       "kernel names come from /proc/kallsyms, which root can read";
	}
}

struct unnamed_share {
	uint32_t image;
	uint64_t weight;
};

static int compare_shares(const void *left, const void *right)
{
	const struct unnamed_share *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->image, b->image);
}

static struct error *tell_names(const struct profile *profile, const struct notifier *notifier)
{
	CLEANUP(vec_free) VEC(struct unnamed_share) shares = {};
	uint32_t event = profile_first_event(profile);

	TRY_ALLOC(vec_resize(&shares, profile->images.count));
	vec_for_each(cell, &profile->cells) {
		const struct profile_function *function = profile_function_of(profile, cell->stack);

		if (cell->event != event || function->kind == FUNCTION_NAMED || function->is_hidden)
			continue;
		shares.items[function->image].image = function->image;
		shares.items[function->image].weight += cell->cost.weight;
	}
	vec_sort(&shares, compare_shares);
	for (size_t i = 0; i < MIN(shares.count, UNNAMED_IMAGES_TOLD) && shares.items[i].weight;
	     i++) {
		const struct profile_image *image = &profile->images.items[shares.items[i].image];
		double percent = percent_of(shares.items[i].weight,
					    profile->events.items[event].total.weight);

		if (percent >= UNNAMED_PERCENT)
			notify(notifier,
			       "note: %.1f%% of the samples are in code of %s with no symbols; %s",
			       percent, image->name, remedy_for_names(profile, &image->recorded));
	}
	return NULL;
}

static void tell_core_types(const struct profile *profile, const struct notifier *notifier)
{
	size_t selected = 0;

	vec_for_each(type, &profile->core_types)
		selected += type->is_selected;
	for (size_t i = 0; selected > 1 && i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		CLEANUP(arena_free) struct arena strings = {};
		const char *shares =
			event->total.raw ? profile_core_shares(profile, i, &strings) : NULL;

		if (shares)
			notify(notifier, "note: %s by core type: %s", event->name, shares);
	}
}

struct error *gaps_tell(const struct profile *profile, unsigned int kinds,
			const struct notifier *notifier)
{
	tell_losses(profile, notifier);
	tell_damage(&profile->health, notifier);
	tell_notes(profile, notifier);
	vec_for_each(event, &profile->events)
		if (event->is_selected)
			tell_event(profile, event, notifier);
	if (kinds & GAPS_OF_CORES)
		tell_core_types(profile, notifier);
	if (kinds & GAPS_OF_STACKS)
		TRY(tell_stacks(profile, notifier));
	return kinds & GAPS_OF_NAMES ? tell_names(profile, notifier) : NULL;
}

void gaps_tell_other_events(const struct profile *profile, uint32_t shown,
			    const struct notifier *notifier)
{
	const struct profile_event *events = profile->events.items;

	for (size_t i = 0; i < profile->events.count; i++)
		if (cost_is_any(events[i].total) && i != shown)
			notify(notifier,
			       "note: these are the samples of %s; event:%s gives its own",
			       events[shown].name, events[i].name);
}
