// SPDX-License-Identifier: GPL-2.0-or-later
/* A library for known_work.c, with the one function that -DWORK=NAME names. */
#include "tests/workloads/known_work.h"

void WORK(long units)
{
	spin(units);
}
