/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every Check suite shares. */
#pragma once

#include <check.h>

#include "lib/base/error.h"

/* Each NAME_test.c ends with TEST_SUITE("name", test, test...). */
#define TEST_SUITE(name, ...) \
	Suite *test_suite(void) \
	{ \
		const TTest *tests[] = { __VA_ARGS__ }; \
		return suite_of(name, tests, ARRAY_SIZE(tests)); \
	}
Suite *test_suite(void);
Suite *suite_of(const char *name, const TTest **tests, size_t count);

#define assert_ok(call) \
	do { \
		struct error *asserted_ = (call); \
		ck_assert_msg(!asserted_, "%s: %s", #call, asserted_ ? asserted_->message : ""); \
	} while (0)

/* `text` is part of the error's message or of its remedy. */
#define assert_fails_with(call, text) assert_error_says(call, text, #call)
void assert_error_says(struct error *err, const char *text, const char *call);

/* A new, empty directory, which is removed when the suite ends. The name is static. */
const char *scratch_directory(void);

/* A seeded generator for property tests, the same on every machine. */
uint64_t random_next(uint64_t *state);
