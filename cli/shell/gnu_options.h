/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses a popt table as getopt_long() would, which popt cannot: a long option may be cut to any
 * unique prefix, and an optional value needs its "=", so it never swallows a command.
 */
#pragma once

#include <popt.h>

#include "lib/base/error.h"

/* `code` is the option's `val`; `value` is NULL if it had none. */
typedef struct error *option_handler(void *context, int code, const char *value);

/* Stops at the first word that is no option, and gives its index. */
struct error *gnu_options_parse(const struct poptOption *table, int argc, const char **argv,
				option_handler *handle, void *context, int *first_word);
