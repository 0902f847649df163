#include "base/message.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/json.h"

#define MESSAGE_LIMIT ((size_t)256 << 20)

int message_pair(int ret_fds[2])
{
	return negative_errno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ret_fds));
}

int message_to_file(const json_t *message)
{
	_cleanup_buffer_ struct buffer text = {0};

	json_print(&text, message, JSON_COMPACT);
	return file_from_memory("isoview-message", text.data, text.length);
}

int message_from_file(int fd, json_t **ret_message)
{
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_json_ json_t *message = NULL;
	/* The seek also rejects a pipe (ESPIPE), on which read() could block. */
	int r = negative_errno(lseek(fd, 0, SEEK_SET));

	if (r == 0)
		r = file_read(fd, MESSAGE_LIMIT, &text);
	if (r < 0)
		return r;
	message = json_loadb(buffer_text(&text), text.length, 0, NULL);
	if (!json_is_object(message))
		return -EBADMSG;
	*ret_message = TAKE(message);
	return 0;
}

int message_send(int socket_fd, const json_t *message)
{
	_cleanup_close_ int fd = message_to_file(message);

	return fd < 0 ? fd : message_send_fd(socket_fd, fd);
}

int message_send_error(int socket_fd, const struct error *err)
{
	_cleanup_json_ json_t *message = json_pack("{s:o}", "error", error_to_json(err));

	return message_send(socket_fd, message);
}

int message_receive(int socket_fd, json_t **ret_message)
{
	_cleanup_close_ int fd = message_receive_fd(socket_fd);

	return fd < 0 ? fd : message_from_file(fd, ret_message);
}

int message_check(const json_t *message, struct error *err)
{
	const json_t *error = json_object_get(message, "error");

	return error ? error_from_json(err, error) : 0;
}
