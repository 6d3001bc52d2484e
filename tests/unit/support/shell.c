// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support/shell.h"

#include <check.h>
#include <stdarg.h>

#include "lib/base/text.h"

uint64_t shell(const char *directory, const char *format, ...)
{
	char command[2048], output[64] = "";
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);

	CLEANUP(free_auto)
	char *script =
		text_printf("set -e; W=$PWD/tests/workloads; cd '%s'; %s", directory, command);
	FILE *pipe = popen(script, "re");

	ck_assert_ptr_nonnull(pipe);
	ck_assert_uint_lt(fread(output, 1, sizeof(output) - 1, pipe), sizeof(output) - 1);
	ck_assert_msg(!pclose(pipe), "failed: %s", command);
	return strtoull(output, NULL, 16);
}
