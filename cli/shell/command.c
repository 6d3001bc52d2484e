// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/shell/command.h"

#include <errno.h>

#include "lib/base/text.h"
#include "lib/session/directory.h"

const char *command_name = "opscope";

extern const struct command *const __start_opscope_commands[] __attribute__((weak));
extern const struct command *const __stop_opscope_commands[] __attribute__((weak));

const struct command *command_at(size_t index)
{
	const struct command *const *entry = __start_opscope_commands + index;

	return entry < __stop_opscope_commands ? *entry : NULL;
}

const struct command *command_find(const char *name)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)) && strcmp(command->name, name) != 0; i++)
		continue;
	return command;
}

int command_run(const char *name, const string_list *words)
{
	return command_find(name)->run((int)words->count, words->items);
}

/* Messages quote paths and names that other users chose. */
static void print_line(const char *prefix, const char *text)
{
	fflush(stdout);
	fputs(prefix, stderr);
	text_print_safely(stderr, text);
	fputc('\n', stderr);
}

static void emit_notice(const struct notifier *self UNUSED, const char *text)
{
	char prefix[32];

	snprintf(prefix, sizeof(prefix), "%s: ", command_name);
	print_line(prefix, text);
}

const struct notifier command_notifier = { .emit = emit_notice };

void command_print_error(const char *prefix, struct error *err)
{
	print_line(prefix, err->message);
	if (err->hint)
		print_line("hint: ", err->hint);
	error_free(err);
}

int command_status(struct error *err)
{
	char prefix[32];

	if (!err)
		return EXIT_SUCCESS;
	snprintf(prefix, sizeof(prefix), "%s error: ", command_name);
	command_print_error(prefix, err);
	return EXIT_FAILURE;
}

int command_finish(int status)
{
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && !status)
		return command_status(error_os(errno, "cannot write to standard output"));
	return status;
}

struct error *command_add_directory(string_list *list, const char *option, const char *directory)
{
	if (access(directory, F_OK))
		return error_os(errno, "%s %s", option, directory);
	TRY_ALLOC(vec_push(list, directory));
	return NULL;
}

const char *command_session_dir(const char *option)
{
	const char *chosen = option ?: getenv(SESSION_DIR_VARIABLE);

	return chosen && *chosen ? chosen : NULL;
}

void command_print_version(void)
{
	/* Scripts read the interface's version from this form. */
	printf("%s: oprofile 1.4.0 compatible, Opscope %s\n", command_name, OPSCOPE_VERSION);
}
