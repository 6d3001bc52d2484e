// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/control/protocol.h"

#include <errno.h>
#include <sys/socket.h>

#include "lib/base/buffer.h"
#include "lib/base/reader.h"

/* Each packet opens with it: a daemon may outlive the installation that started it. */
#define PROTOCOL_VERSION 1

static struct error *send_packet(int fd, const struct buffer *packet)
{
	TRY_ALLOC(!packet->failed);
	if (packet->bytes.count > CONTROL_PACKET_MAX)
		return error_os(EMSGSIZE, "cannot write to the control socket");
	if (TEMP_FAILURE_RETRY(send(fd, packet->bytes.items, packet->bytes.count, MSG_NOSIGNAL)) <
	    0)
		return error_os(errno, "cannot write to the control socket");
	return NULL;
}

static struct error *not_understood(void)
{
	return error_hint(
		error_new("opcontrol and the running oprofiled are of different versions"),
		"end the daemon with kill, which loses nothing, and start it again");
}

static struct error *receive_packet(int fd, struct control_packet *packet, struct reader *r)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(fd, packet->bytes, sizeof(packet->bytes), 0));

	if (size <= 0)
		return error_os(size ? errno : ECONNRESET, "cannot read from the control socket");
	*r = reader_over(packet->bytes, size);
	return read_u8(r) == PROTOCOL_VERSION ? NULL : not_understood();
}

struct error *control_send_request(int fd, const struct control_request *request)
{
	CLEANUP(buffer_free) struct buffer packet = { 0 };

	put_u8(&packet, PROTOCOL_VERSION);
	put_u8(&packet, request->action);
	put_string(&packet, request->text);
	put_le64(&packet, request->duration_ns);
	put_le32(&packet, request->owner);
	return send_packet(fd, &packet);
}

struct error *control_receive_request(int fd, struct control_packet *packet,
				      struct control_request *request)
{
	struct reader r = reader_over("", 0);

	TRY(receive_packet(fd, packet, &r));
	request->action = read_u8(&r);
	request->text = read_string(&r);
	request->duration_ns = read_le64(&r);
	request->owner = read_le32(&r);
	return r.overrun || request->action >= CONTROL_ACTION_COUNT ? not_understood() : NULL;
}

struct error *control_send_reply(int fd, const struct control_reply *reply)
{
	const struct error *err = reply->error ?: &(struct error){ 0 };
	CLEANUP(buffer_free) struct buffer packet = { 0 };

	put_u8(&packet, PROTOCOL_VERSION);
	put_u8(&packet, reply->was_recording);
	put_string(&packet, reply->source);
	put_string(&packet, reply->settings);
	put_string(&packet, reply->notices);
	put_le32(&packet, err->os_code);
	put_string(&packet, err->message);
	put_string(&packet, err->hint);
	return send_packet(fd, &packet);
}

static struct error *read_error(struct reader *r)
{
	int os_code = (int)read_le32(r);
	const char *message = read_string(r);
	const char *hint = read_string(r);

	if (r->overrun)
		return not_understood();
	if (!*message)
		return NULL;

	struct error *err = error_new("%s", message);

	err->os_code = os_code;
	return *hint ? error_hint(err, "%s", hint) : err;
}

struct error *control_receive_reply(int fd, struct control_packet *packet,
				    struct control_reply *reply)
{
	struct reader r = reader_over("", 0);

	TRY(receive_packet(fd, packet, &r));
	reply->was_recording = read_u8(&r);
	reply->source = read_string(&r);
	reply->settings = read_string(&r);
	reply->notices = read_string(&r);
	reply->error = read_error(&r);
	return NULL;
}
