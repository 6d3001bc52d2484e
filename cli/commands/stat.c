// SPDX-License-Identifier: GPL-2.0-or-later
/* opscope stat: ocount, with the flags of perf stat. */
#include "cli/perf/perf_events.h"
#include "cli/shell/command.h"
#include "cli/shell/options.h"
#include "events/event.h"

enum {
	OPTION_INTERVAL_COUNT = 0x100,
	OPTION_PER_THREAD,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
	OPTION_TOPDOWN,
};

static const struct poptOption options[] = {
	{ "event", 'e', POPT_ARG_STRING, NULL, 'e',
	  "count these events; add :u for user mode only, or :k for the kernel only (default: CPU time, context switches, page faults, cycles, instructions and branches)",
	  "EVENTS" },
	{ "detailed", 'd', POPT_ARG_NONE, NULL, 'd', "also count cache accesses and misses", NULL },
	{ "metrics", 'M', POPT_ARG_STRING, NULL, 'M',
	  "print these sets of metrics, which ophelp --metrics lists", "SETS" },
	{ "topdown", 0, POPT_ARG_NONE, NULL, OPTION_TOPDOWN, "do the same as -M " METRICS_DEFAULT,
	  NULL },
	{ "all-user", 0, POPT_ARG_NONE, NULL, OPTION_ALL_USER, "count in user mode only", NULL },
	{ "all-kernel", 0, POPT_ARG_NONE, NULL, OPTION_ALL_KERNEL, "count in the kernel only",
	  NULL },
	{ "all-cpus", 'a', POPT_ARG_NONE, NULL, 'a', "count on every CPU", NULL },
	{ "cpu", 'C', POPT_ARG_STRING, NULL, 'C', "count on these CPUs, such as 0,2-3", "LIST" },
	{ "pid", 'p', POPT_ARG_STRING, NULL, 'p', "count these running processes", "PIDS" },
	{ "tid", 't', POPT_ARG_STRING, NULL, 't', "count these running threads", "TIDS" },
	{ "repeat", 'r', POPT_ARG_STRING, NULL, 'r',
	  "run the command N times, and print the mean and the standard deviation", "N" },
	{ "interval-print", 'I', POPT_ARG_STRING, NULL, 'I',
	  "print the counts of every MS milliseconds, rounded to a multiple of 100", "MS" },
	{ "interval-count", 0, POPT_ARG_STRING, NULL, OPTION_INTERVAL_COUNT,
	  "with -I, stop after N intervals", "N" },
	{ "no-aggr", 'A', POPT_ARG_NONE, NULL, 'A', "with -a or -C, print a row for each CPU",
	  NULL },
	{ "per-thread", 0, POPT_ARG_NONE, NULL, OPTION_PER_THREAD,
	  "with -p or -t, print a row for each thread", NULL },
	{ "field-separator", 'x', POPT_ARG_STRING, NULL, 'x',
	  "print EVENT,COUNT,PERCENT lines for scripts; SEP must be a comma", "SEP" },
	{ "output", 'o', POPT_ARG_STRING, NULL, 'o',
	  "write the counts to this file instead of the standard output", "FILE" },
	{ "verbose", 'v', POPT_ARG_NONE, NULL, 'v', "show how each event is programmed", NULL },
	HELP_OPTION('h'),
	POPT_TABLEEND
};

static const struct missing_flag missing_flags[] = {
	{ "-G --cgroup", "name the processes with -p" },
	{ "--per-core --per-socket --per-die --per-node", "-A prints a row for each CPU" },
	{ "-i --no-inherit", "-t counts threads without their children" },
	{ "-D --delay", "-I prints each interval apart" },
	{ "-j --json-output", "-x, prints comma-separated lines" },
	{ "--append", "leave out -o, and redirect the standard output with >>" },
	{},
};

struct stat_flags {
	struct translation ocount;
	struct perf_events events;
	const char *cpus, *interval, *interval_count;
	bool all_cpus, has_tasks, detailed;
};

static void stat_flags_free(struct stat_flags *flags)
{
	vec_free(&flags->events.names);
	translation_free(&flags->ocount);
}

static struct error *take_option(void *context, int code, const char *value)
{
	struct stat_flags *flags = context;
	struct translation *ocount = &flags->ocount;

	flags->has_tasks |= code == 'p' || code == 't';
	switch (code) {
	case 'e':
		return perf_events_take(&flags->events, ocount, value);
	case 'M':
	case OPTION_TOPDOWN:
		return translation_add(ocount, "--metrics=%s",
				       code == 'M' ? value : METRICS_DEFAULT);
	case 'C':
		flags->cpus = value;
		return NULL;
	case 'p':
		return translation_add(ocount, "--process-list=%s", value);
	case 't':
		return translation_add(ocount, "--thread-list=%s", value);
	case 'r':
		return translation_add(ocount, "--repeat=%s", value);
	case 'I':
		flags->interval = value;
		return NULL;
	case OPTION_INTERVAL_COUNT:
		flags->interval_count = value;
		return NULL;
	case 'A':
		return translation_add(ocount, "--separate-cpu");
	case OPTION_PER_THREAD:
		return translation_add(ocount, "--separate-thread");
	case 'x':
		if (strcmp(value, ",") != 0)
			return error_hint(error_new("fields can only be separated by commas"),
					  "write -x,");
		return translation_add(ocount, "--brief-format");
	case 'o':
		return translation_add(ocount, "--output-file=%s", value);
	case 'v':
		return translation_add(ocount, "--verbose");
	case OPTION_FOREIGN:
		return translation_add_foreign(ocount, missing_flags, value);
	default:
		flags->all_cpus |= code == 'a';
		flags->detailed |= code == 'd';
		flags->events.user_only |= code == OPTION_ALL_USER;
		flags->events.kernel_only |= code == OPTION_ALL_KERNEL;
		return NULL;
	}
}

/* Adds those of `names` that the machine has. */
static struct error *add_available(const struct machine *machine, const char *const *names,
				   string_list *events)
{
	struct event_set set;

	for (; *names; names++) {
		AUTO(error_free)
		struct error *err = event_set_resolve_for_counting(machine, names, 1, NULL, &set);

		TRY_ALLOC(err || vec_push(events, *names));
	}
	return NULL;
}

static struct error *translate_events(struct stat_flags *flags)
{
	static const char *const usual[] = { "TIMER",	      "context-switches",
					     "page-faults",   "cycles",
					     "instructions",  "branches",
					     "branch-misses", NULL };
	static const char *const caches[] = { "L1-dcache-loads", "L1-dcache-load-misses",
					      "LLC-loads", "LLC-load-misses", NULL };
	AUTO(machine_destroy) struct machine *machine = NULL;
	string_list *names = &flags->events.names;

	TRY(machine_probe("", &machine));
	if (!names->count)
		TRY(add_available(machine, usual, names));

	size_t count = names->count;

	if (flags->detailed)
		TRY(add_available(machine, caches, names));
	if (flags->detailed && names->count == count)
		notify(&command_notifier,
		       "this machine counts no cache events, so -d adds nothing");
	return perf_events_translate(&flags->events, machine, &flags->ocount);
}

static struct error *translate(struct stat_flags *flags, const char *const *command)
{
	struct translation *ocount = &flags->ocount;

	if (flags->interval_count && !flags->interval)
		return error_hint(error_new("--interval-count needs an interval"), "add -I MS");
	if (flags->interval)
		TRY(translation_add(ocount, "--time-interval=%s%s%s", flags->interval,
				    flags->interval_count ? ":" : "", flags->interval_count ?: ""));
	if (flags->cpus)
		TRY(translation_add(ocount, "--cpu-list=%s", flags->cpus));
	else if (flags->all_cpus || (!flags->has_tasks && !*command))
		TRY(translation_add(ocount, "--system-wide"));
	TRY(translation_add(ocount, "--exit-status"));
	TRY(translate_events(flags));
	return translation_add_command(ocount, command);
}

static int run(int argc, const char **argv)
{
	static const struct syntax syntax = {
		.options = options,
		.flags = SYNTAX_ENDS_AT_OPERAND | SYNTAX_TAKES_FOREIGN,
		.synopsis = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
		.notes = "With -a, -C, -p or -t, a command only sets how long the counting lasts.\n"
			 "TIMER is CPU time in nanoseconds.\n",
		.examples = "  opscope stat -r 5 xz -k -f data\n"
			    "  sudo opscope stat -a -e cycles:k -I 1000 sleep 10\n",
		.take_option = take_option,
	};
	CLEANUP(stat_flags_free) struct stat_flags flags = { .events.is_for_counting = true };
	const char **command;
	struct error *err = options_parse(&syntax, argc, argv, &flags, &command);

	return command_status(err ?: translate(&flags, command)) ?:
		       command_run("ocount", &flags.ocount.words);
}

DEFINE_SUBCOMMAND(stat, "count events, with the flags of perf stat", run);
