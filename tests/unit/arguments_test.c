// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/argument_filter.h"
#include "lib/base/text.h"
#include "tests/unit/support/suite.h"

static bool is_file(const void *context UNUSED, const char *word)
{
	return text_starts_with(word, "/srv/") || text_ends_with(word, ".jar") ||
	       text_ends_with(word, ".js");
}

/* In `words`, a bar stands for a NUL. */
static void assert_filtered(const char *program, const char *words, const char *expected)
{
	AUTO(free) char *bytes = strdup(words);
	char line[FILTERED_ARGUMENTS_SIZE];

	for (char *bar = bytes; (bar = strchr(bar, '|'));)
		*bar++ = '\0';
	arguments_filter(&(struct process_arguments){ bytes, strlen(words), program, program,
						      is_file, NULL },
			 line);
	ck_assert_str_eq(line, expected);
}

START_TEST(scripts_and_modules_are_kept)
{
	assert_filtered("python3", "python3|/srv/a.py|--token=x|", "python3 /srv/a.py ...");
	assert_filtered("python3", "python3|-m|http.server|8000|", "python3 -m http.server ...");
	assert_filtered("python3", "python3|-u|-X|dev|-Im|pip|", "python3 ... -Im pip");
	assert_filtered("python3", "python3|-mvenv|here|", "python3 -mvenv ...");
	assert_filtered("java", "java|-Dkey=x|-jar|app.jar|", "java ... app.jar");
	assert_filtered("node", "/srv/node|server.js|", "/srv/node server.js");
}
END_TEST

START_TEST(other_arguments_are_left_out)
{
	assert_filtered("mysql", "mysql|-psecret|", "mysql ...");
	assert_filtered("curl", "curl|https://u:pw@host/?k=v|", "curl ...");
	assert_filtered("app", "app|--password|secret|", "app ...");
	assert_filtered("app", "app|secret|", "app ...");
	assert_filtered("sh", "sh|-c|login secret|", "sh ...");
}
END_TEST

START_TEST(only_pythons_own_m_names_a_module)
{
	assert_filtered("git", "git|-m|secret|", "git ...");
	assert_filtered("python3", "python3|/srv/a.py|-m|secret|", "python3 /srv/a.py ...");
	assert_filtered("python3", "python3|-cpass|-m|secret|", "python3 ...");
	assert_filtered("python3", "python3|-|-m|secret|", "python3 ...");
	assert_filtered("python3", "python3|--|-m|secret|", "python3 ...");
	assert_filtered("python3", "python3|-m|a|-m|secret|", "python3 -m a ...");
}
END_TEST

START_TEST(title_that_a_program_gave_itself_is_left_out)
{
	assert_filtered("app", "app --password secret|||", "app ...");
	assert_filtered("app", "secret|", "app");
	assert_filtered("app", "secret", "app ...");
}
END_TEST

START_TEST(words_are_whole_or_left_out)
{
	AUTO(free) char *words = text_printf("cc|/srv/%0250d|/srv/a|/srv/cut", 0);

	assert_filtered("cc", words, "cc ... /srv/a ...");
}
END_TEST

TEST_SUITE("arguments", scripts_and_modules_are_kept, other_arguments_are_left_out,
	   only_pythons_own_m_names_a_module, title_that_a_program_gave_itself_is_left_out,
	   words_are_whole_or_left_out)
