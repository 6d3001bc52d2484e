// SPDX-License-Identifier: GPL-2.0-or-later
/* Any daemonrc is refused, or is saved in a form that reads back the same. */
#include <string.h>

#include "cli/settings/daemonrc.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(settings_free) struct settings first = settings_default();
	CLEANUP(settings_free) struct settings second = settings_default();
	AUTO(free) char *saved = NULL, *saved_again = NULL;

	if (!succeeded(daemonrc_parse(data, size, "input", &quiet_notifier, &first)) ||
	    !succeeded(daemonrc_format(&first, &saved)))
		return 0;
	REQUIRE(succeeded(daemonrc_parse(saved, strlen(saved), "saved", NULL, &second)));
	REQUIRE(succeeded(daemonrc_format(&second, &saved_again)));
	REQUIRE(!strcmp(saved, saved_again));
	REQUIRE(first.separation == second.separation && first.max_size == second.max_size &&
		first.callgraph_depth == second.callgraph_depth);
	return 0;
}
