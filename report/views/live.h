/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/formats/screen.h"
#include "report/model/profile.h"

/* The profile has samples, and their stacks. The request says which functions are left out. */
struct error *live_write_screen(FILE *out, const struct profile *profile,
				const struct request *request, struct screen_size size);
