#include "sandbox/tcp-relay.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Further clients wait in the listening socket's queue. */
#define CONNECTION_LIMIT 512
/* Of each socket, in each direction; the kernel doubles it. Left to itself, it would allow megabytes. */
#define SOCKET_BUFFER_SIZE (128 << 10)
#define DRAIN_LIMIT (5 * SECOND)
#define ACCEPT_RETRY_DELAY (10 * MILLISECOND)

enum {
	CLIENT,
	SERVER,
	SIDE_COUNT
};

/* Of the bytes that come from one side. */
enum flow {
	FLOW_READING,
	FLOW_WRITING,
	FLOW_ENDED
};

struct connection {
	int fds[SIDE_COUNT];
	enum flow flows[SIDE_COUNT];
	const struct addrinfo *connecting_to; /* NULL once connected */
	bool failed;
};

struct tcp_relay {
	const struct tcp_route *routes;
	size_t route_count;
	struct connection connections[CONNECTION_LIMIT];
	size_t count;
	int64_t drain_deadline; /* 0 while there can be new clients */
};

static void set_reset_on_close(int fd, bool reset)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = reset}, sizeof(struct linger));
}

static void configure_socket(int fd)
{
	/* From the start, so that it also holds if this process is killed. */
	set_reset_on_close(fd, true);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){SOCKET_BUFFER_SIZE}, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_SIZE}, sizeof(int));
	/* The writer has already chosen whether to gather small writes. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void fail_connection(struct connection *connection)
{
	connection->failed = true;
	connection->flows[CLIENT] = connection->flows[SERVER] = FLOW_ENDED;
}

static void start_connecting(struct connection *connection, const struct addrinfo *target)
{
	for (; target; target = target->ai_next) {
		int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		if (fd < 0)
			continue;
		configure_socket(fd);
		if (connect(fd, target->ai_addr, target->ai_addrlen) == 0 || errno == EINPROGRESS) {
			connection->fds[SERVER] = fd;
			connection->connecting_to = target;
			return;
		}
		close(fd);
	}
	fail_connection(connection);
}

static void finish_connecting(struct connection *connection)
{
	const struct addrinfo *target = TAKE(connection->connecting_to);
	int error = 0;

	getsockopt(connection->fds[SERVER], SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
	/* These two mean that the server accepted, and may have answered before it closed. */
	if (error == ECONNRESET || error == EPIPE) {
		connection->failed = true;
	} else if (error) {
		close_fd(&connection->fds[SERVER]);
		start_connecting(connection, target->ai_next);
	}
}

static void accept_clients(struct tcp_relay *relay, const struct tcp_route *route)
{
	while (relay->count < CONNECTION_LIMIT) {
		int fd = accept4(route->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0) {
			/* Without a descriptor or memory the client stays queued, and poll() would not wait. */
			if (errno != EAGAIN && errno != ECONNABORTED)
				clock_sleep(ACCEPT_RETRY_DELAY);
			return;
		}
		configure_socket(fd);
		relay->connections[relay->count] = (struct connection){.fds = {fd, -1}};
		start_connecting(&relay->connections[relay->count++], route->targets);
	}
}

static void copy_from(struct connection *connection, int side)
{
	static char bytes[64 << 10];
	int from = connection->fds[side], to = connection->fds[!side];
	ssize_t length = recv(from, bytes, sizeof(bytes), MSG_PEEK), sent;

	if (length < 0 && errno == EAGAIN) {
		connection->flows[side] = FLOW_READING;
	} else if (length < 0 || (length == 0 && connection->failed)) {
		fail_connection(connection);
	} else if (length == 0) {
		shutdown(to, SHUT_WR);
		connection->flows[side] = FLOW_ENDED;
	} else if ((sent = send(to, bytes, (size_t)length, MSG_NOSIGNAL)) < 0 && errno != EAGAIN) {
		/* What the other side sent before it closed is still to be passed on. */
		connection->failed = true;
		connection->flows[side] = FLOW_ENDED;
	} else {
		connection->flows[side] = sent < length ? FLOW_WRITING : FLOW_READING;
		if (sent > 0 && recv(from, bytes, (size_t)sent, MSG_TRUNC) != sent)
			fail_connection(connection);
	}
}

/* What the flow from `side` waits for. poll() skips a negative descriptor, which could else report POLLHUP forever. */
static struct pollfd awaited_by(const struct connection *connection, int side)
{
	if (connection->connecting_to)
		return (struct pollfd){side == SERVER ? connection->fds[SERVER] : -1, POLLOUT};
	if (connection->flows[side] == FLOW_WRITING)
		return (struct pollfd){connection->fds[!side], POLLOUT};
	return (struct pollfd){connection->flows[side] == FLOW_READING ? connection->fds[side] : -1, POLLIN};
}

static void serve(struct connection *connection, const struct pollfd ready[SIDE_COUNT])
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!ready[side].revents || connection->flows[side] == FLOW_ENDED)
			continue;
		if (connection->connecting_to)
			finish_connecting(connection);
		else
			copy_from(connection, side);
	}
	/* The side that is left may itself be blocked in a write, and never read. */
	if (connection->failed &&
	    (connection->flows[CLIENT] == FLOW_WRITING || connection->flows[SERVER] == FLOW_WRITING))
		fail_connection(connection);
}

static void close_finished(struct tcp_relay *relay)
{
	for (size_t i = relay->count; i--;) {
		struct connection *connection = &relay->connections[i];

		if (connection->flows[CLIENT] != FLOW_ENDED ||
		    (connection->flows[SERVER] != FLOW_ENDED && !relay->drain_deadline))
			continue;
		for (int side = 0; side < SIDE_COUNT; side++) {
			if (!connection->failed)
				set_reset_on_close(connection->fds[side], false);
			close_fd(&connection->fds[side]);
		}
		*connection = relay->connections[--relay->count];
	}
}

static int poll_timeout(const struct tcp_relay *relay)
{
	int64_t left = relay->drain_deadline - clock_now();

	if (!relay->drain_deadline)
		return -1;
	/* With no connection left, only look whether a client is still queued. */
	return relay->count && left > 0 ? (int)(left / MILLISECOND) : 0;
}

/* Returns whether to go on. */
static bool poll_and_serve(struct tcp_relay *relay, int control_fd, struct pollfd *fds)
{
	struct pollfd *listeners = fds + 1, *flows = listeners + relay->route_count, *end = flows;
	int ready;

	fds[0] = (struct pollfd){control_fd, relay->drain_deadline ? 0 : POLLIN};
	for (size_t i = 0; i < relay->route_count; i++)
		listeners[i] =
			(struct pollfd){relay->count < CONNECTION_LIMIT ? relay->routes[i].listen_fd : -1, POLLIN};
	for (size_t i = 0; i < relay->count; i++)
		for (int side = 0; side < SIDE_COUNT; side++)
			*end++ = awaited_by(&relay->connections[i], side);
	ready = poll(fds, (nfds_t)(end - fds), poll_timeout(relay));
	if (ready <= 0 || fds[0].revents & POLLHUP)
		return ready < 0 && errno == EINTR;
	if (fds[0].revents)
		relay->drain_deadline = clock_now() + DRAIN_LIMIT;
	for (size_t i = 0; i < relay->count; i++)
		serve(&relay->connections[i], flows + i * SIDE_COUNT);
	for (size_t i = 0; i < relay->route_count; i++)
		if (listeners[i].revents)
			accept_clients(relay, &relay->routes[i]);
	close_finished(relay);
	return !relay->drain_deadline || clock_now() < relay->drain_deadline;
}

void tcp_relay_run(const struct tcp_route *routes, size_t route_count, int control_fd)
{
	_cleanup_free_ struct pollfd *fds =
		xcalloc(1 + route_count + (size_t)CONNECTION_LIMIT * SIDE_COUNT, sizeof(*fds));
	struct tcp_relay relay = {routes, route_count};

	while (poll_and_serve(&relay, control_fd, fds))
		continue;
	for (size_t i = 0; i < relay.count; i++)
		fail_connection(&relay.connections[i]);
	close_finished(&relay);
}
