/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The start of an XML report: the machine, the options, the events and the classes. */
#pragma once

#include "report/report.h"

/* Writes ` NAME="VALUE"`. Bytes that are not printable, or not allowed in XML, become \xNN. */
void xml_attribute(FILE *out, const char *name, const char *value);
/* Leaves the element `profile` open. */
void xml_write_head(const struct report *report, const struct columns *columns);
