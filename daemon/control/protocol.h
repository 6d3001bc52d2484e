/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What opcontrol and the daemon say to each other: one packet each way, on one connection. */
#pragma once

#include <sys/types.h>

#include "lib/base/error.h"

#define CONTROL_PACKET_MAX (128 << 10)

enum control_action {
	CONTROL_STATUS,
	CONTROL_START, /* the text is the settings, as in daemonrc */
	CONTROL_STOP,
	CONTROL_DUMP,
	CONTROL_RESET,
	CONTROL_SAVE, /* the text is the name */
	CONTROL_MARK,
	CONTROL_SHUTDOWN,
	CONTROL_ACTION_COUNT,
};

struct control_request {
	enum control_action action;
	const char *text;
	uint64_t duration_ns; /* these two are for CONTROL_START; either may be 0 */
	uid_t owner;
};

/* Sent once the action has taken effect. No string is NULL once it is received. */
struct control_reply {
	bool was_recording;	       /* when the request came */
	const char *source, *settings; /* of the recording that is running, or "" */
	const char *notices;	       /* a line each, since the last reply */
	struct error *error;	       /* the receiver's to free */
};

struct control_packet {
	uint8_t bytes[CONTROL_PACKET_MAX];
};

/* What is received points into `packet`. */
struct error *control_send_request(int fd, const struct control_request *request);
struct error *control_receive_request(int fd, struct control_packet *packet,
				      struct control_request *request);
struct error *control_send_reply(int fd, const struct control_reply *reply);
struct error *control_receive_reply(int fd, struct control_packet *packet,
				    struct control_reply *reply);
