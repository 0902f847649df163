/* The worker's side of the control socket: one request and one reply for each connection. */
#pragma once

#include <poll.h>

#include "cache/refresh.h"

#define CONTROL_CLIENT_LIMIT 32

struct control {
	struct view *view;
	struct client {
		int fd;
		json_t *request;
		json_t *reply; /* held back until the barrier is passed */
		uint64_t barrier;
		bool applied; /* the request has taken effect, and its reply waits for `settling` */
		struct settling settling;
		int64_t arrived;
	} clients[CONTROL_CLIENT_LIMIT];
	size_t count;
};

/* Fills in at most CONTROL_CLIENT_LIMIT + 1 entries, and returns how many. */
size_t control_poll_fds(const struct control *control, struct pollfd *fds);
/* Takes in what `fds` report, and answers every request that can be answered by now. */
void control_serve(struct control *control, const struct pollfd *fds);
void control_clear(struct control *control);

/* Makes the reply to `client->request`, unless that has to wait. */
void control_answer(struct view *view, struct client *client);
