// SPDX-License-Identifier: GPL-2.0-or-later
/* opscope rules: shows the frame rule for each address on stdin. */
#include <errno.h>
#include <inttypes.h>

#include "cli/shell/command.h"
#include "cli/shell/options.h"
#include "lib/base/text.h"
#include "lib/unwind/rules.h"

#define BLANKS " \t\r\n"

static void print_function(struct unwind_rules *rules, const struct rule_query *query)
{
	struct image_symbol function;

	if (unwind_rules_function_at(rules, query->address - query->is_return, query->thumb,
				     &function))
		printf(" function=0x%" PRIx64 "-0x%" PRIx64, function.start,
		       function.start + function.size);
	else
		fputs(" function=unknown", stdout);
}

static struct error *print_rule(struct unwind_rules *rules, const struct arch *arch,
				struct rule_query query, bool wants_function, const char *word)
{
	if (!text_to_u64(word, 16, &query.address))
		return error_hint(error_new("'%s' is not an address", word),
				  "give link-time addresses in hex, with bit 0 set for Thumb");
	query.thumb = query.address & arch->thumb_bit;
	query.address -= query.thumb;

	struct frame_rule rule = unwind_rules_derive(rules, &query);

	printf("%s ", word);
	rule_print(stdout, arch, &rule);
	if (wants_function)
		print_function(rules, &query);
	putchar('\n');
	return NULL;
}

static struct error *print_rules(const char *path, struct rule_query query, bool wants_function)
{
	AUTO(image_close) struct image *image = NULL;
	AUTO(unwind_rules_destroy) struct unwind_rules *rules = NULL;
	CLEANUP(free_auto) char *line = NULL;
	size_t capacity = 0;

	TRY(image_open(path, &image));

	const struct arch *arch = image_arch(image);

	if (!arch_can_unwind(arch))
		return error_new("%s is not for arm, arm64 or x86-64", path);
	TRY(unwind_rules_create(image, &rules));
	while (getline(&line, &capacity, stdin) >= 0)
		for (char *rest = line, *word; (word = strtok_r(rest, BLANKS, &rest));)
			TRY(print_rule(rules, arch, query, wants_function, word));
	if (ferror(stdin))
		return error_os(errno, "cannot read the addresses");
	if (image_has_changed(image))
		return error_new("%s changed while it was being read", path);
	return NULL;
}

static struct error *parse_and_run(int argc, const char **argv)
{
	CLEANUP(free_auto) char *method = NULL;
	int is_return = 0, wants_function = 0;
	const struct poptOption table[] = {
		{ "method", 0, POPT_ARG_STRING, &method, 0,
		  "find rules by every method, as a recording does, or from the machine code alone",
		  "auto|code" },
		{ "return", 0, POPT_ARG_NONE, &is_return, 0,
		  "take the addresses as return addresses", NULL },
		{ "function", 0, POPT_ARG_NONE, &wants_function, 0,
		  "also print the bounds of each address's function", NULL },
		HELP_OPTION('?'),
		POPT_TABLEEND,
	};
	const struct syntax syntax = {
		.options = table,
		.synopsis = "[OPTION...] ELF < ADDRESSES",
		.notes =
			"Shows where the caller's frame is, for each link-time address (hex; bit 0 set\n"
			"for Thumb).\n",
		.examples = "  echo 0x1a2b5 | opscope rules --method=code /usr/bin/sqlite3\n",
	};
	const char **files;

	TRY(options_parse(&syntax, argc, argv, NULL, &files));

	struct rule_query query = { .is_return = is_return,
				    .code_only = method && !strcmp(method, "code") };

	if (method && !query.code_only && strcmp(method, "auto") != 0)
		return error_hint(error_new("unknown method '%s'", method), "use auto or code");
	if (!files[0] || files[1])
		return error_hint(error_new("name one ELF file"), "see opscope rules --help");
	return print_rules(files[0], query, wants_function);
}

static int run(int argc, const char **argv)
{
	return command_status(parse_and_run(argc, argv));
}

DEFINE_SUBCOMMAND(rules, "show the unwinding rule for addresses in an ELF file", run);
