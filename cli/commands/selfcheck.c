// SPDX-License-Identifier: GPL-2.0-or-later
/* Records known bottlenecks, and says whether --metrics finds their causes on this machine. */
#include "cli/record/operf_options.h"
#include "cli/record/scratch_dir.h"
#include "cli/selfcheck/bottlenecks.h"
#include "cli/shell/command.h"
#include "cli/shell/options.h"
#include "cli/shell/quantity.h"
#include "lib/base/text.h"
#include "report/analysis/metric_table.h"
#include "report/load/load.h"

#define DURATION_DEFAULT "3"
#define STATUS_WRONG 2

enum {
	OPTION_DURATION = 0x100,
	OPTION_RUN_ONLY,
	OPTION_JUDGE_ONLY,
};

static const struct poptOption options[] = {
	{ "duration", 0, POPT_ARG_STRING, NULL, OPTION_DURATION,
	  "run each loop for this long on each type of core (default: " DURATION_DEFAULT ")",
	  "SECONDS" },
	{ "session-dir", 'd', POPT_ARG_STRING, NULL, 'd', "keep the recording in this directory",
	  "DIR" },
	{ "run-only", 0, POPT_ARG_NONE, NULL, OPTION_RUN_ONLY, "run the loops, and record nothing",
	  NULL },
	{ "judge-only", 0, POPT_ARG_NONE, NULL, OPTION_JUDGE_ONLY,
	  "judge the recording that --session-dir names, and run nothing", NULL },
	HELP_OPTION('h'),
	POPT_TABLEEND
};

struct selfcheck {
	const char *duration, *session_dir;
	uint64_t duration_ns;
	bool runs_only, judges_only;
	unsigned int right, checked;
};

static struct error *take_option(void *context, int code, const char *value)
{
	struct selfcheck *check = context;

	check->duration = code == OPTION_DURATION ? value : check->duration;
	check->session_dir = code == 'd' ? value : check->session_dir;
	check->runs_only |= code == OPTION_RUN_ONLY;
	check->judges_only |= code == OPTION_JUDGE_ONLY;
	return NULL;
}

static struct error *parse(struct selfcheck *check, int argc, const char **argv)
{
	static const struct syntax syntax = {
		.options = options,
		.notes =
			"Records a pointer chase, a random branch, a huge loop and a plain one, and says\n"
			"whether opreport --metrics finds the right cause for each on this machine.\n",
		.examples = "  opscope selfcheck\n",
		.take_option = take_option,
	};

	TRY(options_parse(&syntax, argc, argv, check, NULL));
	if (check->runs_only && (check->judges_only || check->session_dir))
		return error_new(
			"--run-only records nothing, so it takes no --session-dir or --judge-only");
	if (check->judges_only && !check->session_dir)
		return error_new("--judge-only needs --session-dir");
	return parse_duration(check->duration, "--duration", &check->duration_ns);
}

static struct error *run_loops(const struct selfcheck *check)
{
	AUTO(machine_destroy) struct machine *machine = NULL;

	TRY(machine_probe("", &machine));
	return bottlenecks_run(machine, check->duration_ns);
}

static int record(const struct selfcheck *check)
{
	const char *words[] = { command_name,	  "--metrics", "--session-dir", check->session_dir,
				"/proc/self/exe", "selfcheck", "--run-only",	"--duration",
				check->duration,  NULL };
	CLEANUP(operf_request_free) struct operf_request request = {};

	if (command_status(operf_request_parse(&request, ARRAY_SIZE(words) - 1, words)))
		return EXIT_FAILURE;
	request.quiet = true;
	return operf_run(&request);
}

/* Even the plain loop keeps some unit busy, so there only a miss is a wrong cause. */
static bool is_right(const struct bottleneck *bottleneck, const struct diagnosis *diagnosis)
{
	const char *found = diagnosis->cause ? diagnosis->cause->name : "";

	if (bottleneck->cause)
		return diagnosis->is_notable && !strcmp(found, bottleneck->cause);
	for (size_t i = 0; i < BOTTLENECK_COUNT; i++)
		if (bottlenecks[i].cause && !strcmp(found, bottlenecks[i].cause))
			return false;
	return true;
}

static struct error *judge(struct selfcheck *check, const struct bottleneck *bottleneck)
{
	CLEANUP(request_free)
	struct request request = { .session_dir = check->session_dir, .names_session_dir = true };
	AUTO(free) char *spec = text_printf("thread:%s", bottleneck->name);
	AUTO(profile_destroy) struct profile *profile = NULL;
	CLEANUP(metric_table_free) struct metric_table table = {};
	struct metric_row row;

	TRY_ALLOC(spec);
	TRY(request_parse_specs(&request, (const char *[]){ spec, NULL }, false));
	TRY(profile_load(&request, &request.spec,
			 &(struct profile_needs){ .detail = DETAIL_METRICS }, NULL, &profile));
	table.profile = profile;
	TRY(metric_table_fill(&table));
	if (!table.cores.count)
		return metric_table_explain_emptiness(&table);
	vec_for_each(core, &table.cores) {
		metric_table_row(&table, core, WHOLE_RUN, &row);

		bool has_passed = row.diagnosis.is_known && is_right(bottleneck, &row.diagnosis);

		printf("%-8s%s on ",
		       has_passed	      ? "right" :
		       row.diagnosis.is_known ? "WRONG" :
						"unknown",
		       bottleneck->name);
		text_print_safely(stdout, profile->core_types.items[core->core_type].name);
		printf(": %s\n", row.diagnosis.sentence);
		check->right += has_passed;
		check->checked++;
	}
	return NULL;
}

static int record_and_judge(struct selfcheck *check)
{
	int status = check->judges_only ? EXIT_SUCCESS : record(check);

	for (size_t i = 0; !status && i < BOTTLENECK_COUNT; i++)
		status = command_status(judge(check, &bottlenecks[i]));
	if (status)
		return EXIT_FAILURE;
	printf("\n%u of %u causes came out right.\n", check->right, check->checked);
	if (check->right == check->checked)
		return EXIT_SUCCESS;
	puts("An emulator has no caches to miss. On a real core, go by the measured rates and not by\n"
	     "the sentences. To see those, add -d DIR, and run opreport --metrics DIR thread:NAME.");
	return STATUS_WRONG;
}

static int run(int argc, const char **argv)
{
	struct selfcheck check = { .duration = DURATION_DEFAULT };
	AUTO(free) char *scratch = NULL;

	if (command_status(parse(&check, argc, argv)))
		return EXIT_FAILURE;
	if (check.runs_only)
		return command_status(run_loops(&check));
	if (!check.session_dir && command_status(scratch_dir_create("opscope-selfcheck", &scratch)))
		return EXIT_FAILURE;
	check.session_dir = check.session_dir ?: scratch;

	int status = record_and_judge(&check);

	if (scratch)
		scratch_dir_remove(scratch);
	return status;
}

DEFINE_SUBCOMMAND(selfcheck, "try whether --metrics finds known causes on this machine", run);
