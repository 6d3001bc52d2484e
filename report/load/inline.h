/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --inline: a frame in inlined code becomes one frame for each function that it is in. */
#pragma once

#include "report/model/profile.h"

/* Needs DETAIL_ADDRESSES and frames that have functions. Without stacks, the innermost is kept. */
struct error *inline_expand(struct profile *profile, bool has_stacks);
