// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/record/opcontrol_status.h"

#include <inttypes.h>
#include <strings.h>

#include "cli/settings/daemonrc.h"
#include "daemon/control/socket.h"
#include "daemon/source/module_loader.h"
#include "lib/base/text.h"

static void print_field(const char *title, const char *value)
{
	printf("%s: ", title);
	text_print_safely(stdout, value);
	putchar('\n');
}

static struct error *print_events(const char *list)
{
	AUTO(free) char *specs = strdup(list ?: "");
	unsigned int number = 0;
	char title[32], *rest;

	TRY_ALLOC(specs);
	for (char *spec = strtok_r(specs, ",", &rest); spec; spec = strtok_r(NULL, ",", &rest)) {
		snprintf(title, sizeof(title), "Event %u", number++);
		print_field(title, spec);
	}
	return NULL;
}

static void print_separation(uint32_t separation)
{
	printf("Separate options:%s%s%s%s%s\n", separation ? "" : " none",
	       separation & SEPARATE_LIBRARY ? " library" : "",
	       separation & SEPARATE_KERNEL ? " kernel" : "",
	       separation & SEPARATE_THREAD ? " thread" : "",
	       separation & SEPARATE_CPU ? " cpu" : "");
}

static struct error *print_settings(const struct settings *settings)
{
	const char *images = settings->texts[SETTING_IMAGE];

	TRY(print_events(settings->texts[SETTING_EVENTS]));
	print_separation(settings->separation);
	print_field("vmlinux file", settings->texts[SETTING_VMLINUX] ?: "none");
	print_field("Image filter", images && strcasecmp(images, "all") != 0 ? images : "none");
	if (settings->callgraph_depth == CALLGRAPH_UNLIMITED)
		puts("Call-graph depth: unlimited");
	else
		printf("Call-graph depth: %" PRIu64 "\n", settings->callgraph_depth);
	for (enum setting_id id = 0; id < SETTING_COUNT; id++)
		if (setting_title(id) && settings->texts[id] &&
		    strcmp(settings->texts[id], "0") != 0)
			print_field(setting_title(id), settings->texts[id]);
	return NULL;
}

static const char *next_source(enum source_choice choice)
{
	return choice == SOURCE_MODULE || (choice == SOURCE_AUTO && module_is_loaded()) ? "module" :
											  "perf";
}

/* --status does not queue behind other calls, so the daemon may end while it is being asked. */
static struct error *print_daemon(struct control_client *client)
{
	AUTO(error_free)
	struct error *err =
		control_call(client, &(struct control_request){ .action = CONTROL_STATUS });
	bool has_daemon = true;

	if (err)
		TRY(control_find_daemon(client, &has_daemon));
	if (!has_daemon) {
		puts("Daemon not running");
		return NULL;
	}
	printf("Daemon %s: pid %d\n", err || client->reply.was_recording ? "running" : "paused",
	       (int)client->pid);
	notify_error(client->notifier, TAKE(err));
	return NULL;
}

struct error *opcontrol_print_status(struct control_client *client, const struct settings *saved)
{
	CLEANUP(settings_free) struct settings in_force = settings_default();
	const struct control_reply *reply = &client->reply;

	TRY(print_daemon(client));
	print_field("Session-dir", client->session_dir);
	if (reply->was_recording)
		TRY(daemonrc_parse(reply->settings, strlen(reply->settings),
				   "the daemon's settings", NULL, &in_force));
	TRY(print_settings(reply->was_recording ? &in_force : saved));
	print_field("Source", reply->was_recording ? reply->source : next_source(saved->source));
	notify_of_other_daemons(client->notifier, client->session_dir);
	return NULL;
}
