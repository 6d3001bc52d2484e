// SPDX-License-Identifier: GPL-2.0-or-later
/* A library for known_work.c, whose functions -DWORK=NAME and -DFAULTS=NAME name. */
#include "tests/workloads/known_work.h"

void WORK(long units)
{
	spin(units);
}

void FAULTS(long count)
{
	cause_page_faults(count);
}
