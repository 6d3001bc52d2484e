// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/error.h"

#include "lib/base/text.h"
#include <errno.h>
#include <string.h>

struct error error_out_of_memory = { .os_code = ENOMEM, .message = "out of memory" };

static char *join(const char *first, const char *second)
{
	char *joined;

	return first && asprintf(&joined, "%s: %s", first, second) >= 0 ? joined : NULL;
}

static struct error *error_with_message(int os_code, char *message)
{
	struct error *err = message ? malloc(sizeof(*err)) : NULL;

	if (!err) {
		free(message);
		return &error_out_of_memory;
	}
	*err = (struct error){ .os_code = os_code, .message = message };
	return err;
}

struct error *error_new(const char *format, ...)
{
	return error_with_message(0, FORMAT_ARGUMENTS(format));
}

struct error *error_os(int os_code, const char *format, ...)
{
	AUTO(free) char *what = FORMAT_ARGUMENTS(format);

	return error_with_message(os_code, join(what, strerror(os_code)));
}

struct error *error_with_code(int os_code, struct error *err)
{
	if (err != &error_out_of_memory)
		err->os_code = os_code;
	return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	if (err != &error_out_of_memory) {
		char *hint = FORMAT_ARGUMENTS(format);

		free(err->hint);
		err->hint = hint;
	}
	return err;
}

struct error *error_context(struct error *err, const char *format, ...)
{
	AUTO(free) char *context = FORMAT_ARGUMENTS(format);
	char *message = err == &error_out_of_memory ? NULL : join(context, err->message);

	if (message) {
		free(err->message);
		err->message = message;
	}
	return err;
}

void error_free(struct error *err)
{
	if (!err || err == &error_out_of_memory)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}

void notify(const struct notifier *notifier, const char *format, ...)
{
	if (!notifier)
		return;

	AUTO(free) char *text = FORMAT_ARGUMENTS(format);

	notifier->emit(notifier, text ?: error_out_of_memory.message);
}

void notify_error(const struct notifier *notifier, struct error *err)
{
	if (err)
		notify(notifier, "%s%s%s", err->message, err->hint ? "; " : "", err->hint ?: "");
	error_free(err);
}
