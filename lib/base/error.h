/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Errors that carry their cause and remedy. A function that can fail returns one, or NULL for
 * success, and the caller owns it. Only a command prints it.
 */
#pragma once

#include "lib/base/util.h"

struct error {
	int os_code; /* an errno value, or 0 */
	char *message;
	char *hint; /* what the user can do about it, or NULL */
};

#define NEW_ERROR __attribute__((returns_nonnull, cold)) MUST_CHECK

NEW_ERROR struct error *error_new(const char *format, ...) PRINTF(1, 2);
/* Appends ": " and the text of `os_code`. */
NEW_ERROR struct error *error_os(int os_code, const char *format, ...) PRINTF(2, 3);
/* Sets the os_code by which callers tell this failure from others, and returns `err`. */
NEW_ERROR struct error *error_with_code(int os_code, struct error *err);
/* Sets the remedy of `err`, and returns it. */
NEW_ERROR struct error *error_hint(struct error *err, const char *format, ...) PRINTF(2, 3);
/* Puts "CONTEXT: " before the message of `err`, and returns it. */
NEW_ERROR struct error *error_context(struct error *err, const char *format, ...) PRINTF(2, 3);

/* It must exist when nothing can be allocated. Inline, so that analysers see that it is not NULL.
 */
extern struct error error_out_of_memory;

MUST_CHECK static inline struct error *error_no_memory(void)
{
	return &error_out_of_memory;
}

void error_free(struct error *err); /* accepts NULL */
DEFINE_AUTO(struct error *, error_free)

/* Returns the error of `call`, if it has one, from the calling function. */
#define TRY(call) \
	do { \
		struct error *tried_ = (call); \
		if (unlikely(tried_)) \
			return tried_; \
	} while (0)

/* The same for an allocation, which yields NULL or false when it fails. */
#define TRY_ALLOC(allocation) \
	do { \
		if (unlikely(!(allocation))) \
			return error_no_memory(); \
	} while (0)

/* Where library code sends what a user should hear of, although the work goes on. */
struct notifier {
	void (*emit)(const struct notifier *self, const char *text);
};

/* `notifier` may be NULL. The text has no final newline. */
void notify(const struct notifier *notifier, const char *format, ...) PRINTF(2, 3);
/* Tells of an error that is not fatal, with its remedy, and frees it. Accepts NULL. */
void notify_error(const struct notifier *notifier, struct error *err);
