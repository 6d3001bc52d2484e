// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/model/exposure.h"

static bool concerns(const struct profile_turn *turn, uint32_t core_type, uint32_t event)
{
	return turn->core_type == core_type && (turn->counted | turn->waiting) >> event & 1;
}

bool profile_takes_turns(const struct profile *profile, uint32_t core_type, uint32_t event)
{
	vec_for_each(turn, &profile->turns)
		if (concerns(turn, core_type, event))
			return true;
	return false;
}

struct exposure profile_exposure(const struct profile *profile, const struct cost *cycles,
				 uint32_t core_type, uint32_t event)
{
	struct exposure exposure = {};

	for (size_t i = 0; i < profile->turns.count; i++) {
		if (!concerns(&profile->turns.items[i], core_type, event))
			continue;
		exposure.all += cycles[i].weight;
		if (profile->turns.items[i].counted >> event & 1)
			cost_add(&exposure.counted, cycles[i]);
	}
	return exposure;
}
