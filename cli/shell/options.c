// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/shell/options.h"

#include "cli/shell/command.h"
#include "lib/base/text.h"

DEFINE_AUTO(poptContext, poptFreeContext)

/* popt's copies of the words die with its context. These last, as argv does. */
static struct arena kept_words;

static bool is_end(const struct poptOption *row)
{
	return !row->longName && !row->shortName && !row->arg;
}

static bool is_table(const struct poptOption *row)
{
	return (row->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE;
}

const struct poptOption *options_find(const struct poptOption *row, int code)
{
	const struct poptOption *found = NULL;

	for (; !found && !is_end(row); row++)
		found = is_table(row)	 ? options_find(row->arg, code) :
			row->val == code ? row :
					   NULL;
	return found;
}

/* Counts the long options that begin with the `length` bytes at `prefix`, and names the last. */
static int count_matches(const struct poptOption *row, const char *prefix, size_t length,
			 const char **name)
{
	int count = 0;

	for (; !is_end(row); row++) {
		if (is_table(row)) {
			count += count_matches(row->arg, prefix, length, name);
		} else if (row->longName && !strncmp(row->longName, prefix, length)) {
			*name = row->longName;
			count++;
		}
	}
	return count;
}

bool options_have(const struct poptOption *row, const char *word)
{
	size_t length = strcspn(word, "=");

	for (; !is_end(row); row++) {
		if (is_table(row) ? options_have(row->arg, word) :
		    !text_starts_with(word, "--") ?
				    row->shortName && row->shortName == word[1] :
				    row->longName && strlen(row->longName) == length - 2 &&
					    text_starts_with(word + 2, row->longName))
			return true;
	}
	return false;
}

static struct error *refuse(const struct syntax *syntax, const char *word, int problem)
{
	struct error *err = syntax->refuse ? syntax->refuse(word, problem) : NULL;
	bool may_be_ambiguous = problem == POPT_ERROR_BADOPT && text_starts_with(word, "--") &&
				syntax->flags & SYNTAX_ABBREVIATIONS;
	const char *text = may_be_ambiguous ? "unknown or ambiguous option" :
			   problem	    ? poptStrerror(problem) :
					      "unexpected argument";

	return err ?: error_hint(error_new("%s: %s", word, text), "see %s --help", command_name);
}

/* Makes `word` the next that popt reads. */
static struct error *push_back(const struct syntax *syntax, poptContext popt, const char *word)
{
	TRY_ALLOC(word);

	int problem = poptStuffArgs(popt, (const char *[]){ word, NULL });

	return problem ? refuse(syntax, word, problem) : NULL;
}

static struct error *expand_or_refuse(const struct syntax *syntax, poptContext popt,
				      const char *word, int problem)
{
	const char *value = strchrnul(word, '='), *name = NULL;

	if (problem != POPT_ERROR_BADOPT || !(syntax->flags & SYNTAX_ABBREVIATIONS) ||
	    !text_starts_with(word, "--") ||
	    count_matches(syntax->options, word + 2, value - word - 2, &name) != 1)
		return refuse(syntax, word, problem);
	return push_back(syntax, popt, arena_printf(&kept_words, "--%s%s", name, value));
}

void options_answer(const struct syntax *syntax, int question)
{
	poptContext popt = poptGetContext(NULL, 1, &command_name, syntax->options, 0);
	FILE *out = syntax->flags & SYNTAX_HELP_ON_STDERR ? stderr : stdout;

	if (syntax->synopsis)
		poptSetOtherOptionHelp(popt, syntax->synopsis);
	if (question == OPTION_VERSION) {
		command_print_version();
	} else if (question == OPTION_USAGE) {
		poptPrintUsage(popt, syntax->flags & SYNTAX_USAGE_ON_STDERR ? stderr : stdout, 0);
	} else {
		poptPrintHelp(popt, out, 0);
		if (syntax->notes)
			fprintf(out, "\n%s", syntax->notes);
		if (syntax->examples)
			fprintf(out, "\nExamples:\n%s", syntax->examples);
	}
	poptFreeContext(popt);
	exit(command_finish(question == OPTION_USAGE && syntax->flags & SYNTAX_USAGE_FAILS));
}

/* The option that stands before `value`, which popt has just taken as a word of its own. */
static const char *word_before(const char **argv, const char *value)
{
	while (argv[1] && argv[1] != value)
		argv++;
	return *argv;
}

static bool follows_equals_sign(const char *word, const char *value)
{
	const char *sign = strchr(word, '=');

	return sign && !strcmp(sign + 1, value);
}

static struct error *keep_operands(poptContext popt, const char ***operands)
{
	const char **words = poptGetArgs(popt);
	size_t count = 0;

	while (words && words[count])
		count++;
	TRY_ALLOC(*operands = arena_alloc(&kept_words, (count + 1) * sizeof(*words)));
	(*operands)[count] = NULL;
	while (count--)
		TRY_ALLOC((*operands)[count] = arena_strdup(&kept_words, words[count]));
	return NULL;
}

static unsigned int popt_flags(const struct syntax *syntax)
{
	if (syntax->flags & SYNTAX_ENDS_AT_OPERAND)
		return POPT_CONTEXT_POSIXMEHARDER;
	return syntax->flags & SYNTAX_TAKES_FOREIGN ? POPT_CONTEXT_ARG_OPTS : 0;
}

/* A word that begins with one of our letters is not foreign, whatever follows that. */
static bool is_foreign(const struct syntax *syntax, const char *word, int problem)
{
	return problem == POPT_ERROR_BADOPT && syntax->flags & SYNTAX_TAKES_FOREIGN &&
	       !options_have(syntax->options, word);
}

struct error *options_parse(const struct syntax *syntax, int argc, const char **argv, void *context,
			    const char ***operands)
{
	AUTO(poptFreeContext)
	poptContext popt = poptGetContext(NULL, argc, argv, syntax->options, popt_flags(syntax));

	TRY_ALLOC(popt);
	for (int code; (code = poptGetNextOpt(popt)) != -1;) {
		/* Despite its name, this is the last word that popt read, good or bad. */
		const char *word = poptBadOption(popt, POPT_BADOPTION_NOALIAS);

		if (is_foreign(syntax, word, code)) {
			TRY(syntax->take_option(context, OPTION_FOREIGN, word));
			continue;
		}
		if (code < 0) {
			TRY(expand_or_refuse(syntax, popt, word, code));
			continue;
		}
		if (code == OPTION_HELP || code == OPTION_USAGE || code == OPTION_VERSION)
			options_answer(syntax, code);

		AUTO(free) char *given = poptGetOptArg(popt);
		const char *value = given ? arena_strdup(&kept_words, given) : NULL;
		bool is_own_word = value && !strcmp(value, word);

		TRY_ALLOC(value || !given);
		if (code && is_own_word && operands && !strcmp(value, "--"))
			return error_hint(
				error_new("%s: missing argument", word_before(argv, word)),
				"join the value to the option, as in --name=VALUE");
		if (is_own_word && !operands && *value == '-')
			return refuse(syntax, word_before(argv, word), POPT_ERROR_NOARG);
		if (operands && value && code &&
		    options_find(syntax->options, code)->argInfo & POPT_ARGFLAG_OPTIONAL &&
		    !follows_equals_sign(word, value)) {
			/* popt took an operand, or the other letters of a word such as -gtc. */
			TRY(push_back(syntax, popt,
				      is_own_word ? value :
						    arena_printf(&kept_words, "-%s", value)));
			value = NULL;
		}
		TRY(syntax->take_option(context, code ?: OPTION_FOREIGN, value));
	}
	if (operands)
		return keep_operands(popt, operands);
	return poptPeekArg(popt) ? refuse(syntax, poptPeekArg(popt), 0) : NULL;
}
