/*
 * Joins each connection that a listening socket accepts to a new one to a fixed target, and copies bytes both ways
 * without looking at them. A byte leaves one socket only when the other has taken it, so a slow reader slows its own
 * writer and nothing else. An end of input is passed on as one, and any failure as a reset: a stream that was cut short
 * never looks complete.
 */
#pragma once

#include <netdb.h>
#include <stddef.h>

struct tcp_route {
	int listen_fd;            /* non-blocking */
	struct addrinfo *targets; /* tried in order */
};

/*
 * Returns at once when the peer of `control_fd` closes. When the peer only shuts down its writing, what the clients
 * have sent is first delivered, for a few seconds at most.
 */
void tcp_relay_run(const struct tcp_route *routes, size_t route_count, int control_fd);
