#include "server/control.h"

#include <sys/socket.h>

#include "base/message.h"
#include "base/text.h"
#include "channel/relay.h"

#define SETTLING_POLL (5 * MILLISECOND)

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
		control->clients[control->count++] =
			(struct client){.fd = take_fd(&fd), .arrived = clock_now(), .serial = ++control->admitted};
}

static void remove_client(struct control *control, size_t index)
{
	drop(&control->clients[index]);
	control->count--;
	memmove(control->clients + index, control->clients + index + 1,
		(control->count - index) * sizeof(*control->clients));
}

/* When its reply may be made, or 0. A second try at `status` leaves out the checks that the first is held up in. */
static int64_t answer_due(const struct client *client)
{
	if (!client->request || client->reply)
		return 0;
	if (!client->answering)
		return client->arrived;
	return text_equal(json_get_string(client->request, "command"), "status")
		       ? client->answering + CONTROL_HOST_PATIENCE
		       : 0;
}

static bool is_due(int64_t moment)
{
	return moment && moment <= clock_now();
}

/* It works on a copy: if it is suspended, the client may be answered or gone when it comes back. */
static void answer(struct control *control, struct client *client)
{
	struct client copy = *client;

	client->answering = clock_now();
	json_incref(copy.request);
	relay_begin_task(TASK_UPKEEP);
	control_answer(control->view, &copy);
	relay_end_task(control->view);
	copy.answering = 0;
	copy.tried = true;
	json_decref(copy.request);
	for (client = control->clients; client < control->clients + control->count; client++) {
		if (client->serial == copy.serial && !client->reply) {
			*client = copy;
			return;
		}
	}
	json_decref(copy.reply);
}

/* Returns whether the client is still waiting. */
static bool send_when_ready(struct view *view, struct client *client)
{
	if (!client->reply || view->shared->acknowledged < client->barrier)
		return true;
	message_send(client->fd, client->reply);
	return false;
}

static void send_replies(struct control *control)
{
	for (size_t i = control->count; i; i--)
		if (!send_when_ready(control->view, &control->clients[i - 1]))
			remove_client(control, i - 1);
}

void control_serve(struct control *control, const struct pollfd *fds)
{
	for (size_t i = control->count; i; i--) {
		struct client *client = &control->clients[i - 1];

		if (fds[i].revents && (client->request || message_receive(client->fd, &client->request) < 0))
			remove_client(control, i - 1);
	}
	if (fds[0].revents)
		admit(control);
	for (size_t i = 0; i < control->count; i++) {
		uint64_t suspensions = control->view->suspensions;

		if (is_due(answer_due(&control->clients[i])))
			answer(control, &control->clients[i]);
		/* Clients may have come and gone meanwhile. */
		if (control->view->suspensions != suspensions)
			break;
	}
	send_replies(control);
}

int64_t control_due(const struct control *control)
{
	int64_t due = 0;

	for (const struct client *client = control->clients; client < control->clients + control->count; client++) {
		if (client->applied && !client->reply)
			due = clock_earliest(due, clock_now() + SETTLING_POLL);
		/* Any other that has been tried waits for a job, which wakes the loop. */
		if (client->answering || !client->tried)
			due = clock_earliest(due, answer_due(client));
	}
	return due;
}

void control_clear(struct control *control)
{
	while (control->count)
		drop(&control->clients[--control->count]);
}
