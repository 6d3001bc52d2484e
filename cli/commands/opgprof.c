// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/report/report_options.h"
#include "report/gprof/gprof.h"

static const struct poptOption output_options[] = {
	{ "output-filename", 'o', POPT_ARG_STRING, NULL, 'o',
	  "write to this file (default: gmon.out)", "FILE" },
	{ "symbol-file", 'S', POPT_ARG_STRING, NULL, 'S',
	  "also write the names of the functions to this file, for gprof -S", "FILE" },
	{ "threshold", 't', POPT_ARG_STRING, NULL, REPORT_OPTION_THRESHOLD,
	  "leave out the functions that have less than this percentage of the image's samples",
	  "PCT" },
	POPT_TABLEEND
};

static const struct poptOption options[] = {
	INCLUDE_OPTIONS(output_options, "Output:"),
	INCLUDE_OPTIONS(report_common_options, "Sessions and binaries:"), POPT_TABLEEND
};

static const char examples[] = "  opgprof ./player && gprof ./player\n"
			       "  opgprof -S names '*/libz.so*' && gprof -S names libz.so.1\n";

static struct error *take_option(void *context, int code, const char *argument)
{
	struct gprof_options *chosen = context;

	if (code == 'o')
		chosen->output_path = argument;
	else if (code == 'S')
		chosen->symbols_path = argument;
	return NULL;
}

static struct error *run(void *context, const struct report_invocation *invocation)
{
	if (invocation->request.has_baseline)
		return error_hint(error_new("differential profiles are not supported"),
				  "compare with opreport --compare");
	return gprof_run(&invocation->request, context, invocation->notifier);
}

static int opgprof_main(int argc, const char **argv)
{
	static const struct report_tool tool = { options, examples, take_option, .run = run };
	struct gprof_options chosen = { .output_path = "gmon.out" };

	return report_tool_main(&tool, &chosen, argc, argv);
}

DEFINE_COMMAND(opgprof, "write a session as gmon.out, for gprof", opgprof_main);
