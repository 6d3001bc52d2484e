/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets the owner of a walk put off the analysis of code that has not been seen before. */
#pragma once

#include "lib/base/util.h"

enum unwind_work {
	WORK_NONE,
	WORK_SLICE, /* what takes a few million instructions at most */
	WORK_ANY,
};

struct unwind_pace {
	/* Asked before each piece of such work. */
	enum unwind_work (*allow)(struct unwind_pace *self);
	/* Set when a walk needed more than it was allowed. Its result is then worthless. */
	bool has_put_off;
};
