// SPDX-License-Identifier: GPL-2.0-or-later
/* Picks the command, by the name of the link that was run or by the first argument. */
#include "cli/shell/command.h"
#include "lib/base/text.h"

static void print_usage(FILE *out)
{
	fputs("Usage: opscope COMMAND [OPTION...]\n\nCommands:\n", out);
	for (size_t i = 0; command_at(i); i++)
		fprintf(out, "  %-11s %s\n", command_at(i)->name, command_at(i)->summary);
	fputs("\nEach command has --help.\n\nExample:\n"
	      "  opscope record xz -k big.tar && opscope report\n",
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
		return command_status(error_hint(
			error_new("there is no command \"%s\"", word), "%s",
			!strcmp(word, "list") ? "ophelp lists the events" :
			!strcmp(word, "annotate") ?
						"opannotate lists source lines and instructions" :
						"see opscope --help"));
	return EXIT_SUCCESS;
}

static int run(int argc, const char **argv)
{
	const struct command *command = argc ? command_find(text_base_name(argv[0])) : NULL;

	if (!command) {
		command = argc > 1 ? command_find(argv[1]) : NULL;
		if (!command)
			return run_without_command(argc > 1 ? argv[1] : NULL);
		argc--;
		argv++;
	}
	argv[0] = command_name = command->full_name;
	return command->run(argc, argv);
}

int main(int argc, const char **argv)
{
	return command_finish(run(argc, argv));
}
