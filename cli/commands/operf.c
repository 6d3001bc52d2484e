// SPDX-License-Identifier: GPL-2.0-or-later
/* operf: records one command, one running process or the whole system. */
#include "cli/record/operf_options.h"
#include "cli/shell/command.h"

static int run(int argc, const char **argv)
{
	CLEANUP(operf_request_free) struct operf_request request = {};

	return command_status(operf_request_parse(&request, argc, argv)) ?: operf_run(&request);
}

DEFINE_COMMAND(operf, "record a command, a process or the whole system", run);
