/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits as people read them: those that matter, then the sleeps. */
#pragma once

#include "report/model/report.h"

struct error *write_waits_text(const struct report *report);
