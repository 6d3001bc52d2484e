// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/json_recording.h"

#include <inttypes.h>

#include "report/analysis/timeline.h"
#include "report/formats/export.h"

static void write_sessions(struct json *json, const struct profile *profile)
{
	json_open_array(json, "sessions");
	vec_for_each(session, &profile->sessions) {
		json_open_object(json, NULL);
		json_text(json, "directory", session->directory);
		json_text(json, "command", session->command);
		json_text(json, "host", session->host);
		json_text(json, "kernel", session->kernel_release);
		json_text(json, "machine", session->kernel_machine);
		json_number(json, "cpus", session->cpu_count);
		json_text(json, "governor", session->governor);
		json_text(json, "source", session->source);
		if (session->is_undated)
			json_text(json, "zero_unix_ms", NULL);
		else
			json_printf(json, "zero_unix_ms", "%" PRId64,
				    session->zero_wall_ns / 1000000);
		json_printf(json, "utc_offset_s", "%" PRId32, session->utc_offset_s);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "core_types");
	vec_for_each(type, &profile->core_types)
		json_text(json, NULL, type->display_name);
	json_close_array(json);
}

static void write_events(struct json *json, const struct profile *profile)
{
	struct export_events events = export_list_events(profile);

	json_open_array(json, "events");
	for (size_t i = 0; i < events.count; i++) {
		const struct profile_event *event = &profile->events.items[events.ids[i]];

		json_open_object(json, NULL);
		json_text(json, "name", event->name);
		json_text(json, "kind", *event->generic_name ? event->generic_name : event->name);
		json_text(json, "description", event->description);
		json_text(json, "unit", event->unit == UNIT_NANOSECONDS ? "nanoseconds" : "events");
		json_number(json, "count", event->count);
		json_bool(json, "read_at_ticks", event->read_at_ticks);
		json_number(json, "samples",
			    profile_samples(profile, events.ids[i], event->total.weight));
		json_number(json, "raw_samples", event->total.raw);
		json_number(json, "weight", event->total.weight);
		json_close_object(json);
	}
	json_close_array(json);
}

static struct error *write_health(struct json *json, const struct profile *profile)
{
	const struct health *health = &profile->health;
	uint32_t first = profile_first_event(profile);
	/* Probe data alone has no events. */
	const struct stack_weights none = {},
				   *weights = profile->events.count ?
						      &profile->events.items[first].weights :
						      &none;
	CLEANUP(vec_free) health_cut_list cuts = {};

	TRY(health_list_cuts(health, first, &cuts));
	json_open_object(json, "health");
	json_time(json, "duration_ms", health->duration_us);
	json_number(json, "samples_taken", health_taken(health));
	json_number(json, "samples_kept", health->kept);
	json_number(json, "samples_lost", health_lost(health));
	json_number(json, "stacks_complete", health->complete);
	json_number(json, "stacks_limited", health->limited);
	json_number(json, "stacks_truncated", health->truncated);
	if (profile_has_several_sampled_events(profile))
		json_text(json, "weight_event", profile->events.items[first].name);
	json_number(json, "weight_sampled", weights->taken);
	json_number(json, "weight_complete", weights->complete);
	json_open_array(json, "truncations");
	vec_for_each(cut, &cuts) {
		json_open_object(json, NULL);
		json_text(json, "image", profile->images.items[cut->image].name);
		json_number(json, "stacks", cut->samples);
		json_text(json, "reason", cut->reason);
		json_text(json, "remedy", cut->remedy);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
	return NULL;
}

static void write_notes(struct json *json, const struct profile *profile, bool are_marks)
{
	json_open_array(json, are_marks ? "marks" : "losses");
	vec_for_each(kept, &profile->notes) {
		const struct session_note *note = &kept->note;

		if (!timeline_shows_note(note) || (note->kind == NOTE_MARK) != are_marks)
			continue;
		json_open_object(json, NULL);
		json_number(json, "session", kept->session);
		json_time(json, "time_ms", note->time_us);
		if (are_marks)
			json_text(json, "text", note->text);
		else if (note->kind == NOTE_LOST)
			json_number(json, "samples", note->value);
		else
			json_time(json,
				  note->kind == NOTE_THROTTLED ? "throttled_ms" : "unsampled_ms",
				  note->value / NSEC_PER_USEC);
		json_close_object(json);
	}
	json_close_array(json);
}

struct error *json_write_recording(struct json *json, const struct profile *profile)
{
	CLEANUP(gap_list_free) struct gap_list gaps = {};

	TRY(gaps_list(profile, GAPS_ALL | GAPS_SMALL, &gaps));
	write_sessions(json, profile);
	write_events(json, profile);
	TRY(write_health(json, profile));
	json_open_array(json, "warnings");
	vec_for_each(gap, &gaps.worst_first)
		json_text(json, NULL, gap->text);
	json_close_array(json);
	write_notes(json, profile, true);
	write_notes(json, profile, false);
	return NULL;
}

void json_write_thread(struct json *json, const struct profile_thread *thread)
{
	static const char *const kinds[PROCESS_KIND_COUNT] = {
		[PROCESS_USER] = "user",
		[PROCESS_KERNEL_THREAD] = "kernel",
		[PROCESS_IDLE] = "idle",
	};

	json_text(json, "name", thread->name);
	json_number(json, "tid", thread->tid);
	json_text(json, "process", thread->process_name);
	json_number(json, "pid", thread->pid);
	json_text(json, "kind", kinds[thread->kind]);
	json_number(json, "session", thread->session);
	json_time(json, "birth_ms", thread->birth_us);
}
