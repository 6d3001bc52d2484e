/* SPDX-License-Identifier: GPL-2.0-or-later */
/* -X: OProfile's XML, of functions or of their call graph. */
#pragma once

#include "report/analysis/order.h"
#include "report/model/report.h"

struct error *write_xml(const struct report *report);

/* Of xml_head.c: */
/* Writes ` NAME="VALUE"`. Bytes that are not printable, or not allowed in XML, become \xNN. */
void xml_attribute(FILE *out, const char *name, const char *value);
/* Leaves the element `profile` open. */
void xml_write_head(const struct report *report, const struct columns *columns);
