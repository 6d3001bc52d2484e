// SPDX-License-Identifier: GPL-2.0-or-later
/* opscope top: opreport --live on a recording that a child makes, and deletes afterwards. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "cli/perf/sampling_flags.h"
#include "cli/record/scratch_dir.h"
#include "cli/shell/child.h"
#include "cli/shell/command.h"

/* Only the newest samples are shown, and the folder may be in memory. */
#define SESSION_CAP "16M"

enum {
	OPTION_COMMS = 0x100,
	OPTION_DSOS,
	OPTION_STDIO,
};

static const struct poptOption display_options[] = {
	{ "delay", 'd', POPT_ARG_STRING, NULL, 'd', "refresh the table this often (default: 2)",
	  "SECONDS" },
	{ "comms", 0, POPT_ARG_STRING, NULL, OPTION_COMMS, "show only threads with these names",
	  "NAMES" },
	{ "dsos", 0, POPT_ARG_STRING, NULL, OPTION_DSOS,
	  "show only functions of these programs and libraries", "NAMES" },
	{ "cpu", 'C', POPT_ARG_STRING, NULL, 'C', "show only these CPUs, such as 0,2-3", "LIST" },
	{ "stdio", 0, POPT_ARG_NONE, NULL, OPTION_STDIO,
	  "has no effect: the table is always plain text", NULL },
	HELP_OPTION('h'),
	POPT_TABLEEND
};

static const struct poptOption options[] = {
	INCLUDE_OPTIONS(sampling_options, "What to sample (default: the whole system):"),
	INCLUDE_OPTIONS(display_options, "Display:"), POPT_TABLEEND
};

struct top {
	struct sampling_flags sampling;
	struct translation opreport;
	const char *delay;
	char *folder;
};

static void top_free(struct top *top)
{
	sampling_flags_free(&top->sampling);
	translation_free(&top->opreport);
	free(top->folder);
}

static struct error *take_option(void *context, int code, const char *value)
{
	struct top *top = context;

	switch (code) {
	case 'd':
		top->delay = value;
		return NULL;
	case OPTION_COMMS:
		return translation_add(&top->opreport, "thread:%s", value);
	case OPTION_DSOS:
		return translation_add(&top->opreport, "lib-image:%s", value);
	case 'C':
		return translation_add_cpus(&top->opreport, value);
	default:
		return sampling_flags_take(&top->sampling, code, value);
	}
}

static struct error *prepare(struct top *top, int argc, const char **argv)
{
	static const struct syntax syntax = {
		.options = options,
		.flags = SYNTAX_ENDS_AT_OPERAND | SYNTAX_TAKES_FOREIGN,
		.notes = "Press q to quit. Nothing is kept, and no daemon is needed.\n",
		.examples = "  sudo opscope top\n"
			    "  opscope top -p $(pidof player) -d 1\n",
		.take_option = take_option,
	};
	struct settings *settings = &top->sampling.request.settings;

	TRY(translation_add(&top->sampling.operf, "--max-size=" SESSION_CAP));
	TRY(options_parse(&syntax, argc, argv, top, NULL));
	TRY(sampling_flags_finish(&top->sampling, (const char *[]){ NULL }));
	if (settings->texts[SETTING_SESSION_DIR])
		return error_hint(error_new("--session-dir: opscope top keeps no session"),
				  "use opscope record, and watch it with opreport --live");
	TRY(translation_add(&top->opreport, "--live=%s", top->delay));
	TRY(scratch_dir_create("opscope-top", &top->folder));

	struct error *err =
		translation_add(&top->opreport, "--session-dir=%s", top->folder) ?:
			settings_set(settings, SETTING_SESSION_DIR, top->folder, "TMPDIR");

	if (err)
		rmdir(top->folder);
	return err;
}

static void tell_of_start(void *channel)
{
	send(*(int *)channel, "", 1, MSG_NOSIGNAL);
}

/* The child cleans up, so that nothing stays behind however the viewer ends. */
static int record_for_viewer(struct top *top, pid_t viewer, int channel)
{
	struct operf_request *request = &top->sampling.request;
	sigset_t endings;
	char byte;

	/* operf_run() takes these when it is ready to. */
	sigemptyset(&endings);
	for (const int *number = (const int[]){ SIGINT, SIGTERM, SIGQUIT, SIGHUP, 0 }; *number;
	     number++)
		sigaddset(&endings, *number);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
	request->quiet = true;
	request->on_start = tell_of_start;
	request->context = &channel;

	int status = getppid() == viewer ? operf_run(request) : EXIT_FAILURE;

	shutdown(channel, SHUT_WR);
	(void)!read(channel, &byte, 1);
	scratch_dir_remove(top->folder);
	return status;
}

static int view(struct top *top, pid_t recorder, int channel)
{
	int status = EXIT_FAILURE, recorder_status = EXIT_FAILURE;
	char byte;

	if (read(channel, &byte, 1) == 1)
		status = command_run("opreport", &top->opreport.words);
	kill(recorder, SIGTERM);
	close(channel);
	child_wait(&(struct child){ .pid = recorder }, true, &recorder_status);
	return status ?: recorder_status;
}

static int run(int argc, const char **argv)
{
	CLEANUP(top_free) struct top top = { .delay = "2" };
	pid_t viewer = getpid(), recorder = -1;
	int ends[2];

	if (command_status(prepare(&top, argc, argv)))
		return EXIT_FAILURE;
	signal(SIGCHLD, SIG_DFL); /* or the child's status could be lost */
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || (recorder = fork()) < 0) {
		struct error *err = error_os(errno, "cannot start the recorder");

		rmdir(top.folder);
		return command_status(err);
	}
	close(ends[!recorder]);
	return recorder ? view(&top, recorder, ends[1]) : record_for_viewer(&top, viewer, ends[0]);
}

DEFINE_SUBCOMMAND(top, "show the busiest functions as they run, like perf top", run);
