// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support/suite.h"

#include <ftw.h>
#include <limits.h>
#include <string.h>

static char scratch_root[] = "/tmp/opscope-test-XXXXXX";

Suite *suite_of(const char *name, const TTest **tests, size_t count)
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	for (size_t i = 0; i < count; i++)
		tcase_add_test(cases, tests[i]);
	suite_add_tcase(suite, cases);
	return suite;
}

void assert_error_says(struct error *err, const char *text, const char *call)
{
	ck_assert_msg(err, "%s did not fail", call);
	ck_assert_msg(strstr(err->message, text) || strstr(err->hint ?: "", text),
		      "%s said \"%s\" (%s), not \"%s\"", call, err->message, err->hint ?: "", text);
	error_free(err);
}

const char *scratch_directory(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/XXXXXX", scratch_root);
	ck_assert_ptr_nonnull(mkdtemp(path));
	return path;
}

/* SplitMix64. */
uint64_t random_next(uint64_t *state)
{
	uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *position UNUSED)
{
	return remove(path);
}

int main(void)
{
	if (!mkdtemp(scratch_root)) {
		perror(scratch_root);
		return EXIT_FAILURE;
	}

	SRunner *runner = srunner_create(test_suite());

	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
