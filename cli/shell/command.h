/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every command shares: its place in the program, and how it talks to the user. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/words.h"

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, const char **argv);
};

/* Adds a command to the program. Each file in cli/commands/ has one. */
#define DEFINE_COMMAND(name, summary, run) \
	static const struct command command_##name = { #name, summary, run }; \
	static const struct command *const command_entry_##name \
		__attribute__((used, section("opscope_commands"))) = &command_##name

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
/* Takes the value of an option such as --root, which must exist. */
struct error *command_add_directory(string_list *list, const char *option, const char *directory);
void command_print_version(void);
