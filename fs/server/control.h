/* The worker's side of the control socket: one request and one reply for each connection. */
#pragma once

#include <poll.h>

#include "cache/refresh.h"

#define CONTROL_CLIENT_LIMIT 32
/* How long `status` and `update` wait for a host call that they can do without. */
#define CONTROL_HOST_PATIENCE (250 * MILLISECOND)
/* How long `status` waits for rules that are being made, before it describes the old ones. */
#define CONTROL_RULES_PATIENCE (2 * SECOND)

struct control {
	struct view *view;
	struct client {
		int fd;
		json_t *request;
		json_t *reply; /* held back until the barrier is passed */
		uint64_t barrier;
		bool applied; /* the request has taken effect, and its reply waits for the rules or `settling` */
		struct settling settling;
		int64_t arrived;
		int64_t answering; /* since when a task is making the reply, or 0 */
		bool tried;
		uint64_t serial;
	} clients[CONTROL_CLIENT_LIMIT];
	size_t count;
	uint64_t admitted;
};

/* Fills in at most CONTROL_CLIENT_LIMIT + 1 entries, and returns how many. */
size_t control_poll_fds(const struct control *control, struct pollfd *fds);
/* Takes in what `fds` report, and answers every request that can be answered by now. */
void control_serve(struct control *control, const struct pollfd *fds);
/* When control_serve() is due even if nothing is reported, or 0. */
int64_t control_due(const struct control *control);
void control_clear(struct control *control);

/* Makes the reply to `client->request`, unless that has to wait. */
void control_answer(struct view *view, struct client *client);
