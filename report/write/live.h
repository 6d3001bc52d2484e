/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/profile.h"

struct screen_size {
	size_t lines, columns;
};

/* The profile has samples, and their stacks. Functions under `threshold` percent are left out. */
struct error *live_write_screen(FILE *out, const struct profile *profile, double threshold,
				struct screen_size size);
