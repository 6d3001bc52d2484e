/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Puts sessions in an archive. Each is written aside and then renamed, and one that has its name
 * already is kept under a dated name.
 */
#pragma once

#include "report/archive/copier.h"
#include "report/load/calls.h"

/* `profile` is NULL if only probe data is selected. */
struct error *archive_add_sessions(struct copier *copier, const struct request *request,
				   const struct profile *profile, const struct calls *calls,
				   const struct notifier *notifier);
