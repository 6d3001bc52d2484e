// SPDX-License-Identifier: GPL-2.0-or-later
/* Of any command line, no word with a "$" is kept where no file has one in its name. */
#include "daemon/collect/argument_filter.h"
#include "lib/base/text.h"
#include "tests/fuzz/support.h"

static bool is_file(const void *context UNUSED, const char *word)
{
	return *word == '/' && !strchr(word, '$');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct process_arguments arguments = { (const char *)data, size,    "python3",
					       "python3.11",	   is_file, NULL };
	char line[FILTERED_ARGUMENTS_SIZE];

	arguments_filter(&arguments, line);
	REQUIRE(*line && !strchr(line, '$'));
	return 0;
}
