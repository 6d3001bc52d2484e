/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names that reports show. */
#pragma once

#include "report/model/profile.h"

/* Puts every frame in a function, names images and functions, and marks those that are hidden. */
struct error *names_assign(struct profile *profile, const struct request *request, bool has_stacks);
