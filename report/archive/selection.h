/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes segments that hold what a specification selects, and no trace of the other programs. */
#pragma once

#include "report/archive/copier.h"
#include "report/model/profile.h"

/* `profile` was loaded for `request`. `places` has a directory of the archive for each session. */
struct error *selection_write(struct copier *copier, const struct request *request,
			      const struct profile *profile, const string_list *places);
