// SPDX-License-Identifier: GPL-2.0-or-later
/* Picks the command, by the name of the link that was run or by the first argument. */
#include "cli/shell/command.h"
#include "lib/base/text.h"

extern const struct command *const __start_opscope_commands[] __attribute__((weak));
extern const struct command *const __stop_opscope_commands[] __attribute__((weak));

static const struct command *find_command(const char *name)
{
	for (__auto_type entry = __start_opscope_commands; entry < __stop_opscope_commands; entry++)
		if (!strcmp((*entry)->name, name))
			return *entry;
	return NULL;
}

static void print_usage(FILE *out)
{
	fputs("Usage: opscope COMMAND [OPTION...]\n\nCommands:\n", out);
	for (__auto_type entry = __start_opscope_commands; entry < __stop_opscope_commands; entry++)
		fprintf(out, "  %-11s %s\n", (*entry)->name, (*entry)->summary);
	fputs("\nEach command has --help.\n\nExample:\n"
	      "  opscope operf xz -k big.tar && opscope opreport -l\n",
	      out);
}

static int run_without_command(const char *word)
{
	if (!word) {
		print_usage(stderr);
		return EXIT_FAILURE;
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help"))
		print_usage(stdout);
	else if (!strcmp(word, "--version") || !strcmp(word, "-v"))
		command_print_version();
	else
		return command_status(error_hint(error_new("there is no command \"%s\"", word),
						 "see opscope --help"));
	return EXIT_SUCCESS;
}

static int run(int argc, const char **argv)
{
	const struct command *command = argc ? find_command(text_base_name(argv[0])) : NULL;

	if (!command) {
		command = argc > 1 ? find_command(argv[1]) : NULL;
		if (!command)
			return run_without_command(argc > 1 ? argv[1] : NULL);
		argc--;
		argv++;
	}
	argv[0] = command_name = command->name;
	return command->run(argc, argv);
}

int main(int argc, const char **argv)
{
	return command_finish(run(argc, argv));
}
