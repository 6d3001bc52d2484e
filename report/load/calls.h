/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From probe files to their model. */
#pragma once

#include "report/model/calls.h"

/* False if the request divides by what probe data does not keep. */
bool calls_can_select(const struct request *request, const struct spec *spec);
/*
 * Reads what `spec`, one of the request's two, selects, and tells `notifier` of its gaps. Where
 * the sessions hold no probe data, it succeeds with no processes.
 */
struct error *calls_load(const struct request *request, const struct spec *spec,
			 const struct notifier *notifier, struct calls **out);
/*
 * For a tool that takes samples, probe data or both. Where there is only probe data, *profile stays
 * NULL; where there is neither, the error is that of profile_load().
 */
struct error *calls_load_beside_samples(const struct request *request,
					const struct profile_needs *needs,
					const struct notifier *notifier, struct calls **calls,
					struct profile **profile);
/* As calls_load(), but it is an error if there is nothing to show. */
struct error *calls_load_some(const struct request *request, const struct spec *spec,
			      const struct notifier *notifier, struct calls **out);
