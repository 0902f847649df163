#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/process.h"
#include "generation/start-lock.h"
#include "generation/start-steps.h"
#include "generation/supervisor-protocol.h"
#include "server/session-dir.h"

#define START_TIMEOUT (50 * SECOND)
#define EXIT_TIMEOUT (STOP_GRACE + 3 * SECOND)

static _Noreturn void exec_supervisor(char *const *argv, int log_fd)
{
	int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

	setsid();
	process_reset_signals();
	if (dup2(null_fd, 0) >= 0 && dup2(log_fd, 1) >= 0 && dup2(log_fd, 2) >= 0 && process_arrange_fds(NULL, 0) == 0)
		execv(argv[0], argv);
	_exit(EXIT_FAILURE);
}

static int detach(char *const *argv, const char *log, pid_t *ret_pid, struct error *err)
{
	_cleanup_close_ int fd = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_set_errno(err, ERR_STATE_IO, errno, "cannot create %s", log);
	*ret_pid = fork();
	if (*ret_pid == 0)
		exec_supervisor(argv, fd);
	return *ret_pid < 0 ? error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot start %s", argv[0]) : 0;
}

static int launch_supervisor(const struct registry *registry, const struct start_request *request,
			     const json_t *pending, struct pane *ret, struct error *err)
{
	_cleanup_free_ char *program = process_find_own(SUPERVISOR_PROGRAM, err);
	_cleanup_strings_ struct strings argv = {0};

	if (!program)
		return -1;
	strings_add(&argv, program);
	/* The slash keeps tmux from taking a final semicolon for the end of a command. */
	strings_push(&argv, xasprintf("%s/", registry->dirs.runtime_dir));
	strings_add(&argv, request->desired->id);
	if (request->in_tmux)
		return tmux_new_session(request->desired->id, argv.items, ret, err);
	return detach(argv.items, json_get_string(pending, "log_file"), &ret->pid, err);
}

/* Accepts only `pid`: the supervisor of an earlier `isoctl start` that was killed may connect to this socket too. */
static int accept_from(int listen_fd, pid_t pid, int pid_fd, int64_t deadline)
{
	struct pollfd fds[] = {{listen_fd, POLLIN}, {pid_fd, POLLIN}};

	while (clock_now() < deadline && !fds[1].revents) {
		_cleanup_close_ int fd =
			poll(fds, COUNT_OF(fds), 100) > 0 ? accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC) : -1;
		struct ucred peer;

		if (fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0 &&
		    peer.pid == pid)
			return take_fd(&fd);
	}
	return fds[1].revents ? -ESRCH : -ETIMEDOUT;
}

static int send_launch_request(int listen_fd, const struct pane *pane, int pid_fd, const struct start_request *request,
			       const json_t *pending, struct error *err)
{
	const struct desired_process *desired = request->desired;
	int64_t deadline = clock_now() + START_TIMEOUT;
	_cleanup_close_ int fd = pid_fd < 0 ? -ESRCH : accept_from(listen_fd, pane->pid, pid_fd, deadline);
	_cleanup_json_ json_t *message = json_pack(
		"{s:s, s:s?, s:s, s:s?, s:O?}", "state_dir", desired->spec.state_dir, "directory", request->directory,
		"nonce", json_get_string(pending, "nonce"), "target", request->in_tmux ? pane->target : NULL, "spec",
		desired->isolated ? desired->spec.json : NULL);
	_cleanup_json_ json_t *reply = NULL;
	int r = fd < 0 ? fd : launch_request_send(fd, message, desired->launcher, request->argv);

	if (r >= 0)
		r = clock_wait_readable(fd, deadline);
	if (r < 0)
		return error_set_errno(err, ERR_START_FAILED, r, "the supervisor of %s did not start", desired->id);
	return message_receive(fd, &reply) < 0 ? 0 : message_check(reply, err);
}

int start_spawn(struct registry *registry, const struct start_request *request, const json_t *pending,
		struct error *err)
{
	_cleanup_free_ char *name = start_lock_name(request->desired->id);
	_cleanup_close_ int listen_fd = -1, pid_fd = -1;
	struct pane pane = {0};

	if (session_dir_clean(registry->dirs.runtime_dir, name, err) < 0 ||
	    (listen_fd = session_dir_listen(registry->dirs.runtime_dir, name, err)) < 0 ||
	    launch_supervisor(registry, request, pending, &pane, err) < 0)
		return -1;
	pid_fd = process_open(pane.pid);
	if (send_launch_request(listen_fd, &pane, pid_fd, request, pending, err) == 0)
		return 0;
	/* A supervisor that replied with an error exits by itself. */
	if (pid_fd >= 0 && err->code == ERR_START_FAILED)
		process_signal(pid_fd, SIGTERM);
	close_fd(&listen_fd);
	if (pid_fd >= 0)
		clock_wait_readable(pid_fd, clock_now() + EXIT_TIMEOUT);
	return -1;
}
