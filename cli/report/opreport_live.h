/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opreport --live: follows a session as it grows, until its recording ends or the user quits. */
#pragma once

#include "report/query/request.h"

struct error *opreport_live(const struct request *request, uint64_t interval_ns);
