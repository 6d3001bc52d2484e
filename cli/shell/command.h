/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every command shares: its place in the program, and how it talks to the user. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/words.h"

struct command {
	const char *name;
	const char *full_name; /* as it is typed */
	const char *summary;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, const char **argv);
};

#define REGISTER_COMMAND(name, full_name, summary, run) \
	static const struct command command_##name = { #name, full_name, summary, run }; \
	static const struct command *const command_entry_##name \
		__attribute__((used, section("opscope_commands"))) = &command_##name

/* Each file in cli/commands/ adds one command: with a link of its name, or only after "opscope". */
#define DEFINE_COMMAND(name, summary, run) REGISTER_COMMAND(name, #name, summary, run)
#define DEFINE_SUBCOMMAND(name, summary, run) REGISTER_COMMAND(name, "opscope " #name, summary, run)

/* The commands by number, and NULL after the last. */
const struct command *command_at(size_t index);
const struct command *command_find(const char *name); /* or NULL */
/* Runs the command `name` as a part of this one. `words` is its argv, with a NULL past its end. */
int command_run(const char *name, const string_list *words);

/* The name of the command that is running. */
extern const char *command_name;

/* Prints "NAME: TEXT" on stderr. */
extern const struct notifier command_notifier;

/* Prints `prefix`, the message and, on a line of its own, the remedy on stderr. Frees `err`. */
void command_print_error(const char *prefix, struct error *err);
/* 0 for NULL. Otherwise prints "NAME error: MESSAGE" and the remedy, and returns 1. */
int command_status(struct error *err);
/* Flushes stdout. Returns `status`, or 1 in place of 0 if the output could not be written. */
int command_finish(int status);

#define ROOT_HELP "look for binaries in this copy of the profiled file system; may be repeated"
#define DEBUG_DIR_HELP \
	"look for debug files, unstripped copies and sources in this tree; may be repeated"
#define IMAGE_PATH_HELP "look for binaries and modules by name in these directories"
/* Takes the value of an option such as --root, which must exist. */
struct error *command_add_directory(string_list *list, const char *option, const char *directory);

/* The session dir that an option or else the environment names, or NULL. */
const char *command_session_dir(const char *option);
void command_print_version(void);
