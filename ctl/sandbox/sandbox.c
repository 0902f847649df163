#include "sandbox/sandbox.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/process.h"
#include "sandbox/forward.h"
#include "sandbox/init-protocol.h"
#include "sandbox/setup.h"
#include "server/session-dir.h"

#define END_LIMIT (10 * SECOND)
#define IDLE_AFTER_MS 100

static void passed_signals(sigset_t *ret)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT};

	sigemptyset(ret);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(ret, numbers[i]);
}

int sandbox_watch_signals(struct sandbox *sandbox, struct error *err)
{
	sigset_t signals;
	int fd;

	passed_signals(&signals);
	job_open(&sandbox->job, &signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return fd < 0 ? error_set_errno(err, ERR_OUT_OF_RESOURCES, errno, "cannot watch for signals") : fd;
}

static void send_to_init(const struct sandbox *sandbox, int kind, int value)
{
	struct init_message message = {kind, value};

	send(sandbox->socket_fd, &message, sizeof(message), MSG_NOSIGNAL);
}

pid_t sandbox_receive(const struct sandbox *sandbox, struct init_message *ret)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	struct msghdr header = {.msg_iov = &(struct iovec){ret, sizeof(*ret)},
				.msg_iovlen = 1,
				.msg_control = control,
				.msg_controllen = sizeof(control)};
	struct ucred sender;
	ssize_t length = recvmsg(sandbox->socket_fd, &header, 0);

	/* A peer that ends with a message unread resets the socket. What it has sent comes after that. */
	if (length < 0 && errno == ECONNRESET)
		length = recvmsg(sandbox->socket_fd, &header, 0);
	if (length != sizeof(*ret) || header.msg_controllen < CMSG_LEN(sizeof(sender)))
		return 0;
	memcpy(&sender, CMSG_DATA((struct cmsghdr *)control), sizeof(sender));
	return sender.pid;
}

int sandbox_report_failure(const struct sandbox *sandbox, struct init_message message, struct error *err)
{
	const struct sandbox_command *command = sandbox->command;

	if (message.kind == INIT_NO_DIRECTORY) {
		bool refused = message.value == EACCES || message.value == EPERM;

		error_set_errno(err, refused ? ERR_PATH_REFUSED : ERR_PATH_MISSING, message.value, "cannot start in %s",
				command->directory ? command->directory : "/tmp");
		return refused ? -1 : error_hint(err, "--chdir needs a directory that exists inside a grant");
	}
	if (message.kind == INIT_NO_INTERPRETER) {
		error_set(err, ERR_COMMAND_REFUSED, "cannot execute %s: its interpreter does not exist",
			  command->argv[0]);
		return error_hint(err, "check a script's #! line; if the host has the interpreter, grant it");
	}
	if (message.kind == INIT_NO_PROGRAM) {
		error_set_errno(err, ERR_COMMAND_REFUSED, message.value, "cannot execute %s", command->argv[0]);
		return error_hint(err,
				  "it is not an executable file; for a script, use chmod +x or name its interpreter");
	}
	if (message.kind != INIT_NO_EXEC)
		return error_set_errno(err, ERR_SANDBOX_FAILED, message.value, "cannot start a process in the sandbox");
	if (message.value != ENOENT && message.value != ENOTDIR)
		return error_set_errno(err, ERR_COMMAND_REFUSED, message.value, "cannot execute %s", command->argv[0]);
	error_set(err, ERR_COMMAND_NOT_FOUND, "%s: command not found", command->argv[0]);
	if (sandbox->moved && *command->argv[0] != '/' && strchr(command->argv[0], '/'))
		return error_hint(err, "the working directory is outside every grant, so it was looked for in /tmp; "
				       "grant that directory, as with --read .");
	return -1;
}

static void pass_signal(struct sandbox *sandbox, int signal_fd)
{
	struct signalfd_siginfo info;

	/* What isoctl sent to its own group came from the sandbox. */
	if (read(signal_fd, &info, sizeof(info)) <= 0 || (pid_t)info.ssi_pid == getpid())
		return;
	if (!job_on_signal(&sandbox->job, (int)info.ssi_signo, info.ssi_code == SI_KERNEL))
		send_to_init(sandbox, INIT_SIGNAL, (int)info.ssi_signo);
}

static int await_message(struct sandbox *sandbox, int signal_fd, int keeper_fd, struct init_message *ret,
			 struct error *err)
{
	struct pollfd fds[3 + RELAY_POLL_COUNT] = {
		{sandbox->socket_fd, POLLIN}, {keeper_fd, POLLIN}, {signal_fd, POLLIN}};

	relay_prepare(sandbox->job.relay, fds + 3);
	/* isoctl stays as long as the command, and a short one should not wait for this. */
	if (poll(fds, COUNT_OF(fds), IDLE_AFTER_MS) == 0) {
		store_release_memory(sandbox->store);
		malloc_trim(0);
	}
	while (poll(fds, COUNT_OF(fds), -1) < 0 || !(fds[0].revents || fds[1].revents)) {
		relay_copy(sandbox->job.relay, fds + 3);
		if (fds[2].revents)
			pass_signal(sandbox, signal_fd);
		relay_prepare(sandbox->job.relay, fds + 3);
	}
	if (!fds[0].revents) {
		error_set(err, ERR_SESSION_NOT_OPEN,
			  "the view of session %s was closed or has died, so the command was killed",
			  sandbox->rules->spec.session);
		return error_hint(err, "run it again");
	}
	/* Only SIGKILL ends isoview-init without a message, and then the kernel kills the command too. */
	if (!sandbox_receive(sandbox, ret))
		*ret = (struct init_message){INIT_EXITED, 128 + SIGKILL};
	return 0;
}

int sandbox_supervise(struct sandbox *sandbox, int signal_fd, int keeper_fd, struct error *err)
{
	const struct sandbox_command *command = sandbox->command;
	struct init_message message;

	job_start(&sandbox->job, sandbox->command_pid);
	send_to_init(sandbox, INIT_GO, 0);
	while (poll(&(struct pollfd){signal_fd, POLLIN}, 1, 0) > 0)
		pass_signal(sandbox, signal_fd);
	do {
		if (await_message(sandbox, signal_fd, keeper_fd, &message, err) < 0)
			return -1;
		if (message.kind == INIT_STARTED && command->after_start)
			command->after_start(command->data);
		if (message.kind == INIT_JOB_SIGNAL && !job_on_sandbox_signal(&sandbox->job, message.value))
			send_to_init(sandbox, INIT_ORPHAN, 0);
	} while (message.kind == INIT_STARTED || message.kind == INIT_JOB_SIGNAL);
	return message.kind == INIT_EXITED ? message.value : sandbox_report_failure(sandbox, message, err);
}

/* bubblewrap exits after its process 1, which the kernel holds back until the namespace is empty. */
static void stop_sandbox(struct sandbox *sandbox)
{
	_cleanup_close_ int pid_fd = sandbox->pid ? process_open(sandbox->pid) : -1;

	close_fd(&sandbox->socket_fd);
	if (!sandbox->pid)
		return;
	if (pid_fd >= 0 && clock_wait_readable(pid_fd, clock_now() + END_LIMIT) < 0)
		kill(sandbox->pid, SIGKILL);
	process_wait(sandbox->pid);
	sandbox->pid = 0;
}

static int start(struct sandbox *sandbox, struct session *session, struct spec *spec, struct launch *launch,
		 struct error *err)
{
	bool join = session->state == SESSION_OPEN;
	_cleanup_free_ char *view = session_dir_view_path(session->runtime_dir, session->id);
	struct init_message message;

	if (session_dir_use(session->lock_fd, err) < 0 ||
	    (join ? session_check_joinable(session, spec->digest, err)
		  : session_launch(session, spec, sandbox->rules, launch, err)) < 0 ||
	    sandbox_spawn(sandbox, spec, view, launch->socket_fd, err) < 0 || sandbox_listen(sandbox, session, err) < 0)
		return -1;
	/* INIT_READY implies that the server has answered FUSE requests, so there is no need to wait for it first. */
	if ((sandbox->command_pid = sandbox_receive(sandbox, &message)))
		return message.kind == INIT_READY ? 0 : sandbox_report_failure(sandbox, message, err);
	if (!join && clock_wait_readable(launch->socket_fd, 0) == 0 && session_launch_wait(launch, err) < 0)
		return -1;
	return sandbox_explain_failure(sandbox, err);
}

int sandbox_run(struct sandbox *sandbox, struct session *session, struct spec *spec, struct error *err)
{
	const struct sandbox_command *command = sandbox->command;
	struct launch launch = LAUNCH_INIT;
	struct forwarder forwarder = {0};
	_cleanup_close_ int signal_fd = -1;
	_cleanup_close_ int keeper_fd = -1;
	int r;

	sandbox->store = session->registry->store;
	signal_fd = sandbox_watch_signals(sandbox, err);
	if (signal_fd < 0)
		return -1;
	r = start(sandbox, session, spec, &launch, err);
	if (r == 0 && (keeper_fd = launch.pid ? process_open(launch.pid) : session_watch_keeper(session, err)) < 0)
		r = launch.pid ? error_set_errno(err, ERR_OUT_OF_RESOURCES, keeper_fd, "cannot watch the server") : -1;
	if (r == 0)
		r = forwarder_start(spec->policy, sandbox->command_pid, &forwarder, err);
	if (r == 0 && command->before_start)
		r = command->before_start(command->data, sandbox->command_pid, err);
	session_unlock(session);
	if (r >= 0)
		r = sandbox_supervise(sandbox, signal_fd, keeper_fd, err);
	stop_sandbox(sandbox);
	job_close(&sandbox->job);
	forwarder_stop(&forwarder);
	if (*sandbox->socket_name)
		session_dir_remove(session->runtime_dir, session->id, sandbox->socket_name);
	/* The view is no longer in use. */
	close_fd(&session->lock_fd);
	close_fd(&launch.socket_fd);
	if (r == 0 && command->after_success)
		command->after_success(session);
	session_launch_end(session, &launch, false);
	return r;
}
