/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One line of progress on stderr, if that is a terminal and the work takes a while. */
#pragma once

#include "report/query/progress.h"

/* NULL where there is no one to show it to. */
const struct progress *progress_line_start(void);
/* To be called before anything else is printed. */
void progress_line_clear(void);
