#include "server/control.h"

#include <sys/socket.h>

#include "base/message.h"

size_t control_poll_fds(const struct control *control, struct pollfd *fds)
{
	/* Past the limit, connections wait in the socket's backlog. */
	fds[0] =
		(struct pollfd){control->count < CONTROL_CLIENT_LIMIT ? control->view->shared->control_fd : -1, POLLIN};
	for (size_t i = 0; i < control->count; i++)
		fds[i + 1] = (struct pollfd){control->clients[i].fd, POLLIN};
	return control->count + 1;
}

static void drop(struct client *client)
{
	close(client->fd);
	json_decref(client->request);
	json_decref(client->reply);
}

/* The directory's mode keeps others out already. This holds if that is changed, or the socket is bound elsewhere. */
static bool is_operator(int fd)
{
	struct ucred peer;

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

static void admit(struct control *control)
{
	_cleanup_close_ int fd = accept4(control->view->shared->control_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0 && is_operator(fd))
		control->clients[control->count++] = (struct client){.fd = take_fd(&fd), .arrived = clock_now()};
}

/* Returns whether the client is still waiting. */
static bool handle_ready(struct view *view, struct client *client, bool readable)
{
	if (readable && (client->request || message_receive(client->fd, &client->request) < 0))
		return false;
	if (client->request && !client->reply)
		control_answer(view, client);
	if (!client->reply || view->shared->acknowledged < client->barrier)
		return true;
	message_send(client->fd, client->reply);
	return false;
}

void control_serve(struct control *control, const struct pollfd *fds)
{
	size_t kept = 0;

	for (size_t i = 0; i < control->count; i++) {
		if (handle_ready(control->view, &control->clients[i], fds[i + 1].revents))
			control->clients[kept++] = control->clients[i];
		else
			drop(&control->clients[i]);
	}
	control->count = kept;
	if (fds[0].revents)
		admit(control);
}

void control_clear(struct control *control)
{
	while (control->count)
		drop(&control->clients[--control->count]);
}
