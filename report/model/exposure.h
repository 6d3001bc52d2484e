/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much of some code's time an event was counted for, where events took turns. */
#pragma once

#include "report/model/profile.h"

/* In cycles. */
struct exposure {
	struct cost counted;
	uint64_t all;
};

static inline bool profile_cell_measures_turn(const struct profile *profile,
					      const struct profile_cell *cell)
{
	return cell->turn && cell->cost.raw &&
	       cell->event == profile->turns.items[cell->turn].clock;
}

bool profile_takes_turns(const struct profile *profile, uint32_t core_type, uint32_t event);
/* `cycles` is by turn. */
struct exposure profile_exposure(const struct profile *profile, const struct cost *cycles,
				 uint32_t core_type, uint32_t event);

static inline bool exposure_suffices(struct exposure exposure)
{
	return exposure.counted.raw >= SAMPLES_FOR_FIGURE && exposure.counted.weight;
}

static inline double exposure_scale(struct exposure exposure)
{
	return exposure.counted.weight ? (double)exposure.all / (double)exposure.counted.weight : 1;
}
