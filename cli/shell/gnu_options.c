// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/shell/gnu_options.h"

#include <getopt.h>

#include "cli/shell/command.h"
#include "lib/base/text.h"
#include "lib/base/vec.h"

/* getopt_long() returns this plus the row for a long option, which no letter can be taken for. */
#define LONG_OPTION_BASE 0x100

struct getopt_tables {
	VEC(const struct poptOption *) rows;
	VEC(struct option) names;
	VEC(char) letters;
};

static void getopt_tables_free(struct getopt_tables *tables)
{
	vec_free(&tables->rows);
	vec_free(&tables->names);
	vec_free(&tables->letters);
}

static bool add_option(struct getopt_tables *tables, const struct poptOption *row)
{
	struct option name = { row->longName, required_argument, NULL,
			       LONG_OPTION_BASE + (int)tables->rows.count };

	if ((row->argInfo & POPT_ARG_MASK) == POPT_ARG_NONE)
		name.has_arg = no_argument;
	else if (row->argInfo & POPT_ARGFLAG_OPTIONAL)
		name.has_arg = optional_argument;
	if (!vec_push(&tables->rows, row) || !vec_push(&tables->names, name))
		return false;
	return !row->shortName ||
	       (vec_push(&tables->letters, row->shortName) &&
		(name.has_arg != required_argument || vec_push(&tables->letters, ':')));
}

static bool add_table(struct getopt_tables *tables, const struct poptOption *row)
{
	for (; row->longName || row->arg; row++)
		if (!(row->longName ? add_option(tables, row) : add_table(tables, row->arg)))
			return false;
	return true;
}

static int code_of(const struct getopt_tables *tables, int found)
{
	vec_for_each(row, &tables->rows)
		if ((*row)->shortName == found ||
		    row - tables->rows.items == found - LONG_OPTION_BASE)
			return (*row)->val;
	return 0;
}

static struct error *bad_option(int found, const char *word)
{
	const char *problem = "unknown option";

	if (found == ':')
		problem = "missing argument";
	else if (optopt >= LONG_OPTION_BASE)
		problem = "option does not take an argument";
	else if (text_starts_with(word, "--"))
		problem = "unknown or ambiguous option";
	return error_hint(error_new("%s: %s", word, problem), "see %s --help", command_name);
}

struct error *gnu_options_parse(const struct poptOption *table, int argc, const char **argv,
				option_handler *handle, void *context, int *first_word)
{
	CLEANUP(getopt_tables_free) struct getopt_tables tables = { 0 };

	/* Stop at the first word, and leave the messages to us. */
	TRY_ALLOC(vec_push(&tables.letters, '+') && vec_push(&tables.letters, ':'));
	TRY_ALLOC(add_table(&tables, table));
	TRY_ALLOC(vec_push(&tables.letters, '\0') && vec_push(&tables.names, (struct option){ 0 }));
	for (;;) {
		const char *word = argv[optind];
		int found = getopt_long(argc, (char *const *)argv, tables.letters.items,
					tables.names.items, NULL);

		if (found < 0)
			break;
		if (found == '?' || found == ':')
			return bad_option(found, word);
		TRY(handle(context, code_of(&tables, found), optarg));
		optarg = NULL;
	}
	*first_word = optind;
	return NULL;
}
