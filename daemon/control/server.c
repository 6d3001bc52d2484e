// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/server.h"

#include <errno.h>

#include "daemon/control/privileges.h"
#include "daemon/control/socket.h"
#include "daemon/control/wakeup.h"
#include "daemon/source/kernel_text.h"
#include "daemon/source/source.h"
#include "events/tracepoint.h"

#define STATISTICS_INTERVAL (600 * NSEC_PER_SEC)

struct server {
	struct service service;
	int listener, signal_fd, statistics_fd;
	bool verbose, is_ending;
	struct control_packet packet;
};

struct error *server_create(const char *session_dir, const struct planner *planner, bool verbose,
			    struct server **out)
{
	/* OProfile's scripts send the last three; none of them may kill us. */
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, 0 };
	AUTO(server_destroy) struct server *server = calloc(1, sizeof(*server));

	TRY_ALLOC(server);
	server->listener = server->signal_fd = server->statistics_fd = -1;
	server->verbose = verbose;
	prepare_process_for_recording();
	TRY(service_open(&server->service, session_dir, planner));
	TRY(wakeup_on_signals(signals, &server->signal_fd));
	TRY(wakeup_timer_create(&server->statistics_fd));
	TRY(control_listen(server->service.dir->path, &server->listener));
	tracepoints_prepare();
	kernel_text_prepare();
	TRY(drop_privileges(&server->service.notifier));
	wakeup_timer_set(server->statistics_fd, STATISTICS_INTERVAL, true);
	log_line(&server->service.log, "oprofiled " OPSCOPE_VERSION " started, pid %d",
		 (int)getpid());
	*out = TAKE(server);
	return NULL;
}

void server_destroy(struct server *server)
{
	if (!server)
		return;
	if (server->listener >= 0)
		control_unlisten(server->service.dir->path, server->listener);
	close_auto(&server->signal_fd);
	close_auto(&server->statistics_fd);
	service_close(&server->service);
	free(server);
}

static void serve_client(struct server *server)
{
	static const char *const action_names[CONTROL_ACTION_COUNT] = {
		[CONTROL_STATUS] = "status", [CONTROL_START] = "start",
		[CONTROL_STOP] = "stop",     [CONTROL_DUMP] = "dump",
		[CONTROL_RESET] = "reset",   [CONTROL_SAVE] = "save",
		[CONTROL_MARK] = "mark",     [CONTROL_SHUTDOWN] = "shutdown",
	};
	AUTO(close) int fd = control_accept(server->listener);
	struct control_request request;
	struct control_reply reply = { 0 };

	if (fd < 0)
		return;
	reply.error = control_receive_request(fd, &server->packet, &request);
	if (!reply.error) {
		service_handle(&server->service, &request, &reply);
		server->is_ending = request.action == CONTROL_SHUTDOWN;
		if (server->verbose || reply.error)
			log_line(&server->service.log, "request to %s: %s",
				 action_names[request.action],
				 reply.error ? reply.error->message : "done");
	}
	/* Many a client only looks whether we are there, and is gone. */
	error_free(control_send_reply(fd, &reply));
	error_free(reply.error);
}

static void serve_timers_and_signals(struct server *server)
{
	struct service *service = &server->service;
	struct signalfd_siginfo signal;

	if (wakeup_timer_fired(service->deadline_fd)) {
		service_stop(service);
		notify(&service->notifier, "the recording ended by itself, after its --duration");
	}
	if (wakeup_timer_fired(server->statistics_fd) && service->recorder)
		log_statistics(&service->log, recorder_totals(service->recorder));
	while (wakeup_take_signal(server->signal_fd, &signal))
		server->is_ending |= signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT;
}

struct error *server_run(struct server *server)
{
	struct service *service = &server->service;
	struct pollfd fds[] = {
		{ .fd = server->listener, .events = POLLIN },
		{ .fd = server->signal_fd, .events = POLLIN },
		{ .fd = server->statistics_fd, .events = POLLIN },
		{ .fd = service->deadline_fd, .events = POLLIN },
	};

	while (!server->is_ending) {
		if (service->recorder)
			service_fail(service,
				     recorder_run(service->recorder, fds, ARRAY_SIZE(fds)));
		else if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			return error_os(errno, "cannot wait for requests");
		serve_timers_and_signals(server);
		if (!server->is_ending)
			serve_client(server);
	}
	service_stop(service);
	log_line(&service->log, "oprofiled stopped");
	return NULL;
}
