#include "sandbox/forward.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/close-range.h"
#include "base/message.h"
#include "base/process.h"
#include "policy/network.h"
#include "sandbox/tcp-relay.h"

struct routes {
	struct tcp_route items[FORWARD_LIMIT];
	uint16_t ports[FORWARD_LIMIT];
	size_t count;
};

static void routes_clear(struct routes *routes)
{
	for (size_t i = 0; i < routes->count; i++) {
		close_fd(&routes->items[i].listen_fd);
		freeaddrinfo(routes->items[i].targets);
	}
}

static int add_route(struct routes *routes, const char *text, struct error *err)
{
	struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *targets;
	struct host_port address;
	int r;

	if (!text || routes->count == FORWARD_LIMIT || !network_parse_address(text, &address))
		return error_set(err, ERR_POLICY_INVALID, "network: forward: not a list of addresses");
	r = getaddrinfo(address.host, strrchr(text, ':') + 1, &hints, &targets);
	if (r != 0) {
		error_set(err, ERR_SANDBOX_FAILED, "cannot forward %s: %s", text, gai_strerror(r));
		return error_hint(err, "correct the name in network.forward, or give its address");
	}
	routes->ports[routes->count] = address.port;
	routes->items[routes->count++] = (struct tcp_route){-1, targets};
	return 0;
}

static int enter_network(pid_t inside)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/ns/net", inside);
	_cleanup_close_ int network_fd = negative_errno(open(path, O_RDONLY | O_CLOEXEC));
	_cleanup_close_ int user_fd = -1;

	if (network_fd < 0)
		return network_fd;
	/* A user has the right to enter, and to bind a port below 1024, in the user namespace that owns the network. */
	if (geteuid() != 0 && ((user_fd = ioctl(network_fd, NS_GET_USERNS)) < 0 || setns(user_fd, CLONE_NEWUSER) < 0))
		return negative_errno(-1);
	return negative_errno(setns(network_fd, CLONE_NEWNET));
}

static int send_listener(int socket_fd, uint16_t port)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	_cleanup_close_ int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return negative_errno(-1);
	return message_send_fd(socket_fd, fd);
}

/* Returns as fork() does, or a negative errno. Each of the two gets its end of a socket pair. */
static pid_t fork_with_socket(int *ret_fd)
{
	int pair[2], r = message_pair(pair);

	if (r < 0)
		return r;
	r = negative_errno(fork());
	*ret_fd = pair[r == 0];
	close(pair[r != 0]);
	return r;
}

/* In a child, because there is no way back from a user namespace. Its exit status is an errno. */
static int listen_inside(struct routes *routes, pid_t inside)
{
	_cleanup_close_ int socket_fd = -1;
	pid_t pid = fork_with_socket(&socket_fd);
	int r = 0, status;

	if (pid < 0)
		return pid;
	if (pid == 0) {
		r = enter_network(inside);
		for (size_t i = 0; i < routes->count && r >= 0; i++)
			r = send_listener(socket_fd, routes->ports[i]);
		_exit(-r);
	}
	for (size_t i = 0; i < routes->count && r >= 0; i++)
		r = routes->items[i].listen_fd = message_receive_fd(socket_fd);
	close_fd(&socket_fd);
	status = process_wait(pid);
	return r == -ECONNRESET && status > 0 ? -status : r;
}

/* A copy of one of isoctl's descriptors would hold the session's lock, or keep a pipe of the caller's open. */
static int keep_only_sockets(const struct routes *routes, int control_fd)
{
	int highest = control_fd;

	for (size_t i = 0; i < routes->count; i++)
		if (routes->items[i].listen_fd > highest)
			highest = routes->items[i].listen_fd;
	for (int fd = 0; fd < highest; fd++) {
		bool keep = fd == control_fd;

		for (size_t i = 0; i < routes->count; i++)
			keep = keep || fd == routes->items[i].listen_fd;
		if (!keep)
			close(fd);
	}
	return negative_errno(close_range_portably((unsigned)highest + 1, ~0U, 0));
}

/* Its exit status is an errno, unless it has sent a byte to say that it is ready. */
static _Noreturn void become_forwarder(const json_t *policy, const struct routes *routes, int control_fd)
{
	struct rlimit files;
	sigset_t all;
	uid_t uid;
	gid_t gid;
	int r;

	/* What is sent to isoctl's process group is for the command, which may need the network to act on it. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "isoview-forward");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	r = keep_only_sockets(routes, control_fd);
	if (r < 0)
		_exit(-r);
	/* Else a firewall or a service that asks who connects would take the session for root. */
	if (policy_owner(policy, &uid, &gid) && (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 ||
						 setresuid(uid, uid, uid) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0))
		_exit(errno);
	if (send(control_fd, "", 1, MSG_NOSIGNAL) == 1)
		tcp_relay_run(routes->items, routes->count, control_fd);
	_exit(0);
}

static int spawn_forwarder(const json_t *policy, const struct routes *routes, struct forwarder *ret)
{
	_cleanup_close_ int control_fd = -1;
	pid_t pid = fork_with_socket(&control_fd);
	int status;
	char ready;

	if (pid < 0)
		return pid;
	if (pid == 0)
		become_forwarder(policy, routes, control_fd);
	if (TEMP_FAILURE_RETRY(recv(control_fd, &ready, 1, 0)) == 1) {
		*ret = (struct forwarder){pid, control_fd};
		control_fd = -1;
		return 0;
	}
	close_fd(&control_fd);
	status = process_wait(pid);
	return status > 0 ? -status : -ECHILD;
}

int forwarder_start(const json_t *policy, pid_t inside, struct forwarder *ret, struct error *err)
{
	_cleanup_(routes_clear) struct routes routes = {0};
	const json_t *address;
	size_t i;
	int r;

	json_array_foreach (policy_forwards(policy), i, address)
		if (add_route(&routes, json_string_value(address), err) < 0)
			return -1;
	if (!routes.count)
		return 0;
	r = listen_inside(&routes, inside);
	if (r < 0) {
		error_set_errno(err, ERR_SANDBOX_FAILED, r, "cannot listen in the sandbox's network");
		if (r == -EACCES && geteuid() == 0)
			error_hint(err, "root needs CAP_SYS_PTRACE and CAP_NET_BIND_SERVICE for network.forward");
		return -1;
	}
	r = spawn_forwarder(policy, &routes, ret);
	return r < 0 ? error_set_errno(err, ERR_SANDBOX_FAILED, r, "cannot start forwarding") : 0;
}

void forwarder_stop(struct forwarder *forwarder)
{
	if (!forwarder->pid)
		return;
	shutdown(forwarder->control_fd, SHUT_WR);
	/* If it was stopped with isoctl's process group, it would never end. */
	kill(forwarder->pid, SIGCONT);
	process_wait(forwarder->pid);
	close_fd(&forwarder->control_fd);
	forwarder->pid = 0;
}
