// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/record/opcontrol_run.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <strings.h>

#include "cli/record/opcontrol_status.h"
#include "cli/record/recording_plan.h"
#include "cli/settings/daemonrc.h"
#include "cli/settings/saved_settings.h"
#include "cli/shell/command.h"
#include "daemon/control/log.h"
#include "daemon/control/sessions.h"
#include "daemon/control/socket.h"
#include "daemon/source/module_loader.h"
#include "lib/base/text.h"

/* The recorder writes what it has at least this often. */
#define FLUSH_SECONDS 2

struct call {
	struct opcontrol_request *request;
	struct settings settings; /* the saved ones, with this call's changes */
	struct recording_plan *plan;
	char *session_dir;
	struct control_client *client;
	bool has_daemon;
	int lock_fd;
};

static void call_free(struct call *call)
{
	settings_free(&call->settings);
	recording_plan_destroy(call->plan);
	free(call->client);
	free(call->session_dir);
	close_auto(&call->lock_fd);
}

static struct error *ask(struct call *call, enum control_action action, const char *text)
{
	const struct control_request request = {
		.action = action,
		.text = text,
		.duration_ns = call->request->duration_ns,
		.owner = sudo_user(),
	};

	return control_call(call->client, &request);
}

static struct error *no_daemon_to_dump(void)
{
	return error_hint(
		error_new(
			"Unable to complete dump of oprofile data: is the oprofile daemon running?"),
		"opcontrol --start starts it; what was recorded earlier is readable without a dump");
}

/* Takes the session dir of a daemon that is not there. */
static struct error *take_session_dir(const struct call *call, struct session_dir **dir)
{
	bool was_locked = session_dir_lock_holder(call->session_dir);

	TRY(session_dir_open(call->session_dir, 0, dir));
	if (was_locked)
		fputs("Detected stale lock file. Removing.\n", stderr);
	return NULL;
}

/* OProfile's opcontrol has its own wording for this one. */
static struct error *reword_unknown_event(struct error *err)
{
	const char *name = err ? event_error_unknown_name(err) : NULL;

	if (!name)
		return err;

	struct error *reworded = error_hint(error_new("No such event \"%s\"", name), "%s",
					    err->hint ?: "opcontrol --list-events lists them");

	error_free(err);
	return reworded;
}

/* Whether a field of the specs is a number, as the part of a tracepoint's name is not. */
static bool has_numbers(const char *specs)
{
	for (const char *colon = specs; (colon = strchr(colon, ':')); colon++)
		if (isdigit((unsigned char)colon[1]) && colon[1 + strcspn(colon + 1, "_:,")] != '_')
			return true;
	return false;
}

static struct error *check_changes(struct call *call)
{
	struct settings *changes = &call->request->changes;
	/* At a start it is the daemon that tells of doubtful settings. */
	const struct notifier *notifier =
		call->request->action == ACTION_START ? NULL : &command_notifier;

	TRY(settings_anchor_paths(changes, &command_notifier));
	/* A rate that was saved long ago must not overrule the counts that were just typed. */
	if (changes->texts[SETTING_EVENTS] && has_numbers(changes->texts[SETTING_EVENTS]))
		TRY(settings_set(&call->settings, SETTING_FREQUENCY, "", "--frequency"));
	TRY(reword_unknown_event(settings_spell_out_events(
		changes,
		changes->texts[SETTING_METRICS] ? &changes->metrics : &call->settings.metrics)));
	TRY(settings_merge(&call->settings, changes));
	return reword_unknown_event(recording_plan_create(&call->settings, notifier, &call->plan));
}

static struct error *store_changes(struct call *call)
{
	if (!call->request->has_changes)
		return NULL;
	return saved_settings_store(&call->settings, &command_notifier);
}

static void tell_that_changes_wait(const struct call *call)
{
	if (call->has_daemon && call->request->has_changes)
		puts("The profiling daemon is currently active, so changes to the configuration\n"
		     "will be used from the next opcontrol --start.");
}

static struct error *set_up(struct call *call)
{
	TRY(check_changes(call));
	TRY(store_changes(call));
	tell_that_changes_wait(call);
	if (call->request->changes.texts[SETTING_SESSION_DIR])
		notify_of_other_daemons(&command_notifier, call->session_dir);
	return NULL;
}

static struct error *init(struct call *call)
{
	if (call->settings.source == SOURCE_PERF || module_is_loaded())
		return NULL;

	AUTO(error_free) struct error *err = module_load();

	if (err && call->settings.source == SOURCE_MODULE)
		return error_hint(error_new("Kernel doesn't support oprofile: %s", err->message),
				  "%s", err->hint ?: "--source=perf records without the module");
	/* The call that started the daemon has said it. */
	if (call->has_daemon && call->request->action != ACTION_INIT)
		return NULL;
	if (err && err->os_code == ENOENT)
		notify(&command_notifier, "this kernel has no opscope.ko: using perf_event");
	else if (err)
		notify(&command_notifier, "%s: using perf_event", err->message);
	return NULL;
}

static struct error *spawn_daemon(struct call *call)
{
	struct session_dir *dir;

	/* What could keep the daemon from starting is best said here, and once. */
	TRY(take_session_dir(call, &dir));
	session_dir_close(dir);
	TRY(init(call));
	notify_of_other_daemons(&command_notifier, call->session_dir);
	return control_spawn_daemon(call->client, call->request->verbose);
}

static void announce_daemon(const struct call *call)
{
	const char *events = call->settings.texts[SETTING_EVENTS];

	if (!events || !strcasecmp(events, "default")) {
		const struct event *event = &call->plan->events.events[0];

		printf("Using default event: %s at %" PRIu32 " Hz\n", event->name,
		       event->frequency);
	}
	fputs("Using log file ", stdout);
	text_print_safely(stdout, call->session_dir);
	puts("/samples/" DAEMON_LOG_NAME "\nDaemon started.");
}

static struct error *start_sampling(struct call *call)
{
	AUTO(free) char *settings = NULL;

	TRY(daemonrc_format(&call->settings, &settings));
	TRY(ask(call, CONTROL_START, settings));
	return call->request->mark ? ask(call, CONTROL_MARK, call->request->mark) : NULL;
}

/* Settings are saved last, so that ones that do not work are not left behind. */
static struct error *start(struct call *call)
{
	bool samples = call->request->action == ACTION_START;

	TRY(check_changes(call));
	TRY(call->has_daemon ? init(call) : spawn_daemon(call));

	struct error *err = samples ? start_sampling(call) : NULL;

	if (!err)
		err = store_changes(call);
	if (err && !call->has_daemon)
		error_free(control_end_daemon(call->client));
	TRY(err);
	if (!call->has_daemon)
		announce_daemon(call);
	if (samples)
		puts("Profiler running.");
	else
		tell_that_changes_wait(call);
	return NULL;
}

static struct error *dump(struct call *call)
{
	if (call->has_daemon)
		return ask(call, CONTROL_DUMP, NULL);
	notify_of_other_daemons(&command_notifier, call->session_dir);
	return no_daemon_to_dump();
}

/* The socket is closed to other users, but waiting for the daemon's next write does as well. */
static struct error *dump_as_user(struct call *call)
{
	TRY(choose_session_dir(call->request->changes.texts[SETTING_SESSION_DIR], &call->settings,
			       &call->session_dir));

	pid_t pid = session_dir_lock_holder(call->session_dir);

	if (!pid || (kill(pid, 0) && errno == ESRCH))
		return no_daemon_to_dump();
	sleep(FLUSH_SECONDS);
	return NULL;
}

static struct error *mark(struct call *call)
{
	if (call->has_daemon)
		return ask(call, CONTROL_MARK, call->request->mark);
	notify_of_other_daemons(&command_notifier, call->session_dir);
	return error_hint(error_new("Daemon not running"), "run opcontrol --start first");
}

static void tell_that_no_daemon_runs(const struct call *call)
{
	AUTO(session_dir_close) struct session_dir *dir = NULL;

	if (session_dir_lock_holder(call->session_dir))
		notify_error(&command_notifier, take_session_dir(call, &dir));
	fputs("Daemon not running\n", stderr);
	notify_of_other_daemons(&command_notifier, call->session_dir);
}

static struct error *stop(struct call *call)
{
	bool ends_daemon = call->request->action != ACTION_STOP;

	if (!call->has_daemon) {
		tell_that_no_daemon_runs(call);
		return NULL;
	}

	struct error *err =
		ends_daemon ? control_end_daemon(call->client) : ask(call, CONTROL_STOP, NULL);

	if (call->client->reply.was_recording)
		puts("Stopping profiling.");
	if (ends_daemon)
		puts("Killing daemon.");
	return err;
}

static struct error *deinit(struct call *call)
{
	struct error *err = call->has_daemon ? stop(call) : NULL;

	if (!module_is_loaded())
		return err;
	fflush(stdout);
	fputs("Unloading oprofile module\n", stderr);

	struct error *unload_error = module_unload();

	if (!unload_error)
		return err;
	notify_error(&command_notifier, err);
	notify_of_other_daemons(&command_notifier, call->session_dir);
	return unload_error;
}

static struct error *replace_session_without_daemon(struct call *call)
{
	const char *name = call->request->save_name;
	AUTO(session_dir_close) struct session_dir *dir = NULL;

	if (!name && access(call->session_dir, F_OK) && errno == ENOENT)
		return NULL;
	TRY(take_session_dir(call, &dir));
	return name ? current_session_save(dir, name) : current_session_reset(dir);
}

static struct error *replace_session(struct call *call)
{
	const char *name = call->request->save_name;
	struct error *err = call->has_daemon ?
				    ask(call, name ? CONTROL_SAVE : CONTROL_RESET, name) :
				    replace_session_without_daemon(call);

	if (err && name && err->os_code == ENODATA) {
		command_print_error("", err);
		return NULL;
	}
	if (!err && call->has_daemon)
		puts("Signalling daemon... done");
	return err;
}

static struct error *status(struct call *call)
{
	return opcontrol_print_status(call->client, &call->settings);
}

static struct error *(*const actions[ACTION_COUNT])(struct call *) = {
	[ACTION_NONE] = set_up,
	[ACTION_INIT] = init,
	[ACTION_START_DAEMON] = start,
	[ACTION_START] = start,
	[ACTION_DUMP] = dump,
	[ACTION_STOP] = stop,
	[ACTION_SHUTDOWN] = stop,
	[ACTION_RESET] = replace_session,
	[ACTION_SAVE] = replace_session,
	[ACTION_MARK] = mark,
	[ACTION_DEINIT] = deinit,
	[ACTION_STATUS] = status,
};

struct error *opcontrol_run(struct opcontrol_request *request)
{
	CLEANUP(call_free)
	struct call call = { .request = request, .settings = settings_default(), .lock_fd = -1 };

	if (geteuid() && request->action == ACTION_DUMP)
		return dump_as_user(&call);
	if (geteuid())
		return error_hint(
			error_new(
				"Normal users are limited to either '--dump' or '--list-events'."),
			"use sudo, or record your own command with operf");
	if (request->action != ACTION_STATUS)
		TRY(runtime_dir_lock(&call.lock_fd));
	TRY(saved_settings_load(&call.settings, &command_notifier));
	TRY(choose_session_dir(request->changes.texts[SETTING_SESSION_DIR], &call.settings,
			       &call.session_dir));
	TRY_ALLOC(call.client = calloc(1, sizeof(*call.client)));
	call.client->session_dir = call.session_dir;
	call.client->notifier = &command_notifier;
	TRY(control_find_daemon(call.client, &call.has_daemon));
	return actions[request->action](&call);
}
