#include "base/message-fd.h"

#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static struct msghdr make_msghdr(struct iovec *byte, union rights *rights)
{
	return (struct msghdr){
		.msg_iov = byte, .msg_iovlen = 1, .msg_control = rights, .msg_controllen = sizeof(*rights)};
}

int message_send_fd(int socket_fd, int fd)
{
	union rights rights = {.space = {0}};
	struct iovec byte = {(char[]){0}, 1};
	struct msghdr header = make_msghdr(&byte, &rights);

	rights.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	return sendmsg(socket_fd, &header, MSG_NOSIGNAL) < 0 ? negative_errno(-1) : 0;
}

int message_receive_fd(int socket_fd)
{
	union rights rights = {.space = {0}};
	struct iovec byte = {(char[]){0}, 1};
	struct msghdr header = make_msghdr(&byte, &rights);
	int r, fd;

	do
		r = negative_errno(recvmsg(socket_fd, &header, MSG_CMSG_CLOEXEC));
	while (r == -EINTR);
	if (r <= 0)
		return r < 0 ? r : -ECONNRESET;
	if (!CMSG_FIRSTHDR(&header) || rights.header.cmsg_type != SCM_RIGHTS)
		return header.msg_flags & MSG_CTRUNC ? -EMFILE : -EBADMSG;
	memcpy(&fd, CMSG_DATA(&rights.header), sizeof(fd));
	return fd;
}
