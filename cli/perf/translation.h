/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A command line in perf's words, on its way to becoming that of operf, ocount or opreport. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/words.h"

/* A zeroed translation is empty. */
struct translation {
	string_list words; /* the command's name, then what was added, and past the end a NULL */
	struct arena strings;
};

/* An option of perf's that has no counterpart here. A table of them ends with a zeroed row. */
struct missing_flag {
	const char *spellings; /* separated by spaces */
	const char *remedy;
};

struct error *translation_add(struct translation *translation, const char *format, ...)
	PRINTF(2, 3);
/* Ends the options, and adds a user's command, which ends with NULL. */
struct error *translation_add_command(struct translation *translation, const char *const *command);
/* Adds opreport's specification for a list such as 0,2-3. */
struct error *translation_add_cpus(struct translation *translation, const char *list);
/* Hands on a long option that is not perf's, and refuses any other `word`. */
struct error *translation_add_foreign(struct translation *translation,
				      const struct missing_flag *missing, const char *word);
void translation_free(struct translation *translation);

/* The error for the option `word`, if it is in the table. */
struct error *refuse_missing_flag(const struct missing_flag *missing, const char *word);
