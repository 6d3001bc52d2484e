/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one parser of command lines. A command gives it a popt table and a function to call. */
#pragma once

#include <popt.h>

#include "lib/base/error.h"

enum {
	/* The parser answers these itself. */
	OPTION_HELP = 0x7000,
	OPTION_USAGE,
	OPTION_VERSION,
	/* With SYNTAX_TAKES_FOREIGN: a word that is not in the table, as the value. */
	OPTION_FOREIGN,
};

/* clang-format off */
#define HELP_OPTION(letter) { "help", letter, POPT_ARG_NONE, NULL, OPTION_HELP, "show this help", NULL }
#define USAGE_OPTION(letter) \
	{ "usage", letter, POPT_ARG_NONE, NULL, OPTION_USAGE, "list the options briefly", NULL }
#define VERSION_OPTION(letter) \
	{ "version", letter, POPT_ARG_NONE, NULL, OPTION_VERSION, "show the version", NULL }
#define INCLUDE_OPTIONS(table, title) \
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, (title), NULL }
/* clang-format on */

/* Each command has the habits of its namesake in OProfile, since scripts rely on them. */
enum syntax_flag {
	SYNTAX_ABBREVIATIONS = 1 << 0,	 /* a long option may be cut to any unique prefix */
	SYNTAX_ENDS_AT_OPERAND = 1 << 1, /* the options that follow belong to a user's command */
	SYNTAX_HELP_ON_STDERR = 1 << 2,
	SYNTAX_USAGE_ON_STDERR = 1 << 3,
	SYNTAX_USAGE_FAILS = 1 << 4,
	/* Hands over unknown options and, unless they end the options, operands, in their order. */
	SYNTAX_TAKES_FOREIGN = 1 << 5,
};

struct syntax {
	const struct poptOption *options;
	unsigned int flags;
	const char *synopsis;	      /* follows the command's name in --help */
	const char *notes, *examples; /* end --help; either may be NULL */
	/* `code` is the option's `val`. `value` is NULL if it had none, and is never freed. */
	struct error *(*take_option)(void *context, int code, const char *value);
	/* Words the popt error `problem` in the command's own way, or returns NULL. May be NULL. */
	struct error *(*refuse)(const char *word, int problem);
};

/*
 * Hands each option to syntax->take_option(), and points *operands at the other words, which end
 * with NULL and are never freed. Exits once it has answered --help, --usage or --version.
 *
 * An optional value needs its "=", so that it never swallows an operand. A command that takes no
 * operands passes NULL. There any value may be the next word, unless that begins with a dash.
 */
struct error *options_parse(const struct syntax *syntax, int argc, const char **argv, void *context,
			    const char ***operands);
/* Does what OPTION_HELP, OPTION_USAGE or OPTION_VERSION asks for, and exits. */
_Noreturn void options_answer(const struct syntax *syntax, int question);

/* The first row with that code in `table` and the tables that it includes, or NULL. */
const struct poptOption *options_find(const struct poptOption *table, int code);
/* Whether `word`, such as --root=DIR or -R, is an option of `table`. */
bool options_have(const struct poptOption *table, const char *word);
