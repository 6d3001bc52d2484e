/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Merges what runs say of themselves into a profile: machines, events and notes. */
#pragma once

#include "report/model/profile.h"

/* The profile's index for each of a run's own. */
struct run_map {
	uint32_t event_count;
	uint8_t events[SESSION_EVENTS_MAX];
	uint8_t core_types[SESSION_CORE_TYPES_MAX];
	bool selects_event[SESSION_EVENTS_MAX];
	uint8_t turns[SESSION_CORE_TYPES_MAX][SESSION_TURNS_MAX + 1]; /* 0 is between them */
};

/* Runs and notes that follow belong to this session. `directory` must outlive the profile. */
struct error *runs_start_session(struct profile *profile, const char *directory);
/* Adding a run again, as each of its segments does, changes nothing. */
struct error *runs_add(struct profile *profile, const struct spec *spec,
		       const struct profile_needs *needs, const struct session_run *run,
		       struct run_map *map);
struct error *runs_add_note(struct profile *profile, const struct run_map *map,
			    const struct session_note *note);
