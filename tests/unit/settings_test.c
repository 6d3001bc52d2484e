// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/settings/daemonrc.h"
#include "cli/shell/quantity.h"
#include "lib/base/text.h"
#include "tests/unit/support/suite.h"

static struct error *parse(const char *text, struct settings *settings)
{
	return daemonrc_parse(text, strlen(text), "rc", NULL, settings);
}

/* What is saved after reading `text`, without its comments and unknown keys. */
static char *cleaned(const char *text)
{
	CLEANUP(settings_free) struct settings settings = settings_default();
	char *saved = NULL;

	assert_ok(parse(text, &settings));
	free(TAKE(settings.other_lines));
	assert_ok(daemonrc_format(&settings, &saved));
	return saved;
}

START_TEST(daemonrc_of_oprofile_is_read_and_its_foreign_keys_are_kept)
{
	CLEANUP(settings_free) struct settings settings = settings_default();
	AUTO(free) char *saved = NULL;
	const char *text = "SESSION_DIR=/data/op\nCHOSEN_EVENTS_0=CPU_CYCLES:7500:0:1:1\n"
			   "CHOSEN_EVENTS_1=DCACHE_MISS:7500:0:0:1\nNR_CHOSEN=2\nSEPARATE_LIB=1\n"
			   "SEPARATE_KERNEL=0\nSEPARATE_THREAD=0\nSEPARATE_CPU=1\nVMLINUX=none\n"
			   "IMAGE_FILTER=\nBUF_SIZE=65536\nCPU_BUF_SIZE=0\nCALLGRAPH=3\n"
			   "XENIMAGE=none\n# for the tablet\n";

	assert_ok(parse(text, &settings));
	ck_assert_str_eq(settings.texts[SETTING_EVENTS],
			 "CPU_CYCLES:7500:0:1:1,DCACHE_MISS:7500:0:0:1");
	ck_assert_uint_eq(settings.separation, SEPARATE_LIBRARY | SEPARATE_CPU);
	ck_assert_uint_eq(settings.buffer_size, 65536);
	ck_assert_uint_eq(settings.callgraph_depth, 3);
	assert_ok(daemonrc_format(&settings, &saved));
	ck_assert_str_eq(saved, text);
}
END_TEST

START_TEST(daemonrc_as_people_keep_it_reads_as_the_clean_one)
{
	static const char *const variants[] = {
		"SESSION_DIR=/mes données\r\nCALLGRAPH=3\r\n",
		"SESSION_DIR=/mes données\rCALLGRAPH=3",
		"\xef\xbb\xbfSESSION_DIR=/mes données\nCALLGRAPH=3\n",
		"# board 2\n\n  \nSESSION_DIR=/mes données # the card\n\t#CALLGRAPH=9\nCALLGRAPH=3\n",
		"SESSION_DIR=\"/mes données\"\nCALLGRAPH='3' # isn't deep\n",
		"export SESSION_DIR=/mes\\ données\nexport\tCALLGRAPH=3\n",
		"  SESSION_DIR = /mes données  \nCALLGRAPH\t=\302\2403\302\240\n",
		"session_dir=/mes données\nCallGraph=3\n",
		"CALLGRAPH=9\nBUF_SIZE=5\nSESSION_DIR=/mes données\nCALLGRAPH=3\nBUF_SIZE=\n",
		"CHOSEN_EVENTS[0]=TIMER\nNR_CHOSEN=0\nSESSION_DIR=/mes données\nCALLGRAPH=3\n",
	};
	AUTO(free) char *clean = cleaned("SESSION_DIR='/mes données'\nCALLGRAPH=3\n");

	ck_assert(text_starts_with(clean, "SESSION_DIR='/mes données'\n"));
	ck_assert(text_ends_with(clean, "\nCALLGRAPH=3\n"));
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		AUTO(free) char *saved = cleaned(variants[i]);

		ck_assert_msg(!strcmp(saved, clean), "variant %zu gives:\n%s", i, saved);
	}
}
END_TEST

START_TEST(daemonrc_errors_name_the_line_and_the_fault)
{
	static const char *const cases[][2] = {
		{ "\r\n\r\nCALLGRAPH 3", "rc, line 3: \"CALLGRAPH 3\" is not of the form" },
		{ "CALLGRAPH=3,5", "line 1: Argument for CALLGRAPH, 3,5, is not a valid number" },
		{ "VMLINUX='/boot", "the quote ' is not closed" },
		{ "SESSION_DIR=~/op", "must start with /" },
		{ "SEPARATE_CPU=2", "from 0 to 1" },
		{ "CHOSEN_EVENTS_24=TIMER", "with N below 24" },
		{ "CHOSEN_EVENTS_0=TIMER\nNR_CHOSEN=2", "there is no CHOSEN_EVENTS_1" },
	};
	CLEANUP(settings_free) struct settings settings = settings_default();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(parse(cases[i][0], &settings), cases[i][1]);
	assert_fails_with(daemonrc_parse("\xff\xfeN\0", 4, "rc", NULL, &settings), "UTF-16");
}
END_TEST

START_TEST(any_path_survives_being_saved_and_read)
{
	static const char awkward[] = "a/ \t'\"\\#$`=,;~\xc2\xa0\xff";
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		CLEANUP(settings_free) struct settings before = settings_default();
		CLEANUP(settings_free) struct settings after = settings_default();
		AUTO(free) char *saved = NULL;
		char path[12] = "/";

		for (size_t i = 1, length = random_next(&seed) % sizeof(path); i < length; i++)
			path[i] = awkward[random_next(&seed) % strlen(awkward)];
		assert_ok(settings_set(&before, SETTING_SESSION_DIR, path, "path"));
		assert_ok(daemonrc_format(&before, &saved));
		assert_ok(parse(saved, &after));
		ck_assert_str_eq(after.texts[SETTING_SESSION_DIR], path);
	}
}
END_TEST

START_TEST(sizes_times_and_percentages_take_their_units)
{
	uint64_t value = 0;
	double percent = 0;

	assert_ok(parse_size("1.5G", "size", 0, UINT32_MAX, &value));
	ck_assert_uint_eq(value, 1610612736);
	assert_ok(parse_size("64 kib", "size", 0, UINT32_MAX, &value));
	ck_assert_uint_eq(value, 65536);
	assert_ok(parse_duration("0.3", "time", &value));
	ck_assert_uint_eq(value, 300 * NSEC_PER_MSEC);
	assert_ok(parse_duration("2m", "time", &value));
	ck_assert_uint_eq(value, 120 * NSEC_PER_SEC);
	assert_ok(parse_percentage("2.5%", "share", &percent));
	ck_assert_double_eq(percent, 2.5);
}
END_TEST

START_TEST(what_is_not_plainly_a_quantity_is_refused)
{
	static const char *const cases[][2] = {
		{ "", "not a valid" },	    { ".", "not a valid" },
		{ "-1", "not a valid" },    { "1,5", "not a valid" },
		{ "1.2.3", "not a valid" }, { "1e3", "not a valid" },
		{ "nan", "not a valid" },   { "5x", "not a valid" },
		{ "0", "too small" },	    { "99999999999999999999999999", "too large" },
	};
	uint64_t value;
	double percent;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = cases[i][0], *complaint = cases[i][1];

		assert_fails_with(parse_count(text, "count", 1, 100, &value), complaint);
		assert_fails_with(parse_size(text, "size", 1, UINT32_MAX, &value), complaint);
		assert_fails_with(parse_duration(text, "time", &value), complaint);
		assert_fails_with(parse_percentage(text, "share", &percent), complaint);
	}
}
END_TEST

TEST_SUITE("settings", daemonrc_of_oprofile_is_read_and_its_foreign_keys_are_kept,
	   daemonrc_as_people_keep_it_reads_as_the_clean_one,
	   daemonrc_errors_name_the_line_and_the_fault, any_path_survives_being_saved_and_read,
	   sizes_times_and_percentages_take_their_units, what_is_not_plainly_a_quantity_is_refused)
