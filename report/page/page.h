/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --format=html: one file that holds the profile, and the script of web/ that explores it. */
#pragma once

#include "report/model/report.h"

void page_needs(const struct layout *layout, struct profile_needs *needs);
struct error *write_page(const struct report *report);
