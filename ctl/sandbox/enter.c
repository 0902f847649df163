#include "sandbox/enter.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "sandbox/environment.h"
#include "sandbox/setup.h"
#include "server/session-dir.h"

/* Returns a blocking socket or a negative errno, and the process that called listen(). */
static int connect_to(const struct session *session, const char *name, pid_t *ret_maker)
{
	_cleanup_close_ int fd = session_dir_connect_at(session->runtime_dir, session->id, name);
	struct ucred peer;

	if (fd < 0)
		return fd;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0 || fcntl(fd, F_SETFL, 0) < 0)
		return negative_errno(-1);
	*ret_maker = peer.pid;
	return take_fd(&fd);
}

/* Connects to the first that fits, and lists the makers of all. Returns how many fit, or a negative errno. */
static int choose(struct sandbox *sandbox, const struct session *session, pid_t wanted, struct buffer *makers)
{
	_cleanup_strings_ struct strings names = {0};
	int count = session_dir_list_sandboxes(session->runtime_dir, session->id, &names);

	for (size_t i = 0; i < names.count; i++) {
		pid_t maker = 0;
		_cleanup_close_ int fd = connect_to(session, names.items[i], &maker);

		if (fd == -ESRCH) {
			session_dir_remove(session->runtime_dir, session->id, names.items[i]);
			continue;
		}
		if (fd < 0)
			return fd;
		buffer_printf(makers, "%s%d", makers->length ? ", " : "", maker);
		if ((wanted && wanted != maker) || count++)
			continue;
		sandbox->socket_fd = take_fd(&fd);
		snprintf(sandbox->socket_name, sizeof(sandbox->socket_name), "%.31s", names.items[i]);
	}
	return count;
}

static int report_no_sandbox(const struct session *session, pid_t pid, const char *makers, struct error *err)
{
	if (*makers) {
		error_set(err, ERR_SANDBOX_NOT_FOUND, "process %d has made no sandbox of session %s", pid, session->id);
		return error_hint(err, "leave --pid out, or give it one of: %s", makers);
	}
	if (session->spec.wrap) {
		error_set(err, ERR_SANDBOX_NOT_FOUND,
			  "session %s was made by isoctl wrap, whose sandboxes cannot be entered", session->id);
		return error_hint(err, "let the wrapped program run the command, or use isoctl run or start");
	}
	error_set(err, ERR_SANDBOX_NOT_FOUND, "session %s has a view, but no running sandbox of isoctl run or start",
		  session->id);
	if (session->spec.shared)
		return error_hint(err, "start one on that view: isoctl run -s %s -- CMD", session->id);
	return error_hint(err, "it is just ending, or an older isoview started it; start it again");
}

int sandbox_find(const struct session *session, pid_t pid, const struct sandbox_command *command, struct sandbox **ret,
		 struct error *err)
{
	_cleanup_sandbox_ struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));
	_cleanup_buffer_ struct buffer makers = {0};
	int count;

	*sandbox = (struct sandbox){command, .store = session->registry->store, .init_fd = -1, .output_fd = -1,
				    .socket_fd = -1};
	count = choose(sandbox, session, pid, &makers);
	if (count < 0)
		return error_set_errno(err, ERR_RUNTIME_IO, count, "cannot reach the sandbox of session %s",
				       session->id);
	if (count == 0)
		return report_no_sandbox(session, pid, buffer_text(&makers), err);
	if (count > 1)
		return error_set(err, ERR_SANDBOX_AMBIGUOUS, "session %s has %d sandboxes, made by the processes %s",
				 session->id, count, buffer_text(&makers));
	sandbox->rules = rules_new(&session->spec, NULL, NULL);
	*ret = TAKE(sandbox);
	return 0;
}

static void add_string(struct buffer *text, const char *string)
{
	buffer_append(text, string, strlen(string) + 1);
}

static int send_request(const struct sandbox *sandbox, bool on_terminal)
{
	const struct sandbox_command *command = sandbox->command;
	_cleanup_strings_ struct strings variables = {0};
	_cleanup_buffer_ struct buffer text = {0};
	_cleanup_close_ int fd = -1;
	const char *term = "";

	/* The session's own TERM describes another terminal. */
	environment_build(sandbox->rules->spec.policy, sandbox->rules->spec.session, &variables);
	for (size_t i = 0; on_terminal && i < variables.count; i++)
		if (text_after(variables.items[i], "TERM="))
			term = variables.items[i];
	add_string(&text, (char[]){on_terminal ? '-' : INIT_FLAG_DETACH, 0});
	add_string(&text, command->directory ? command->directory : "");
	add_string(&text, term);
	for (char *const *word = command->argv; *word; word++)
		add_string(&text, *word);
	fd = file_from_memory("isoview-command", text.data, text.length);
	return fd < 0 ? fd : message_send_fd(sandbox->socket_fd, fd);
}

/* The steps of init-protocol.h before INIT_READY. */
static int send_command(const struct sandbox *sandbox, struct relay *relay)
{
	_cleanup_close_ int terminal_fd = -1;
	int r = send_request(sandbox, relay != NULL);

	if (r >= 0 && relay)
		r = message_receive_fd(sandbox->socket_fd);
	if (r >= 0 && relay)
		r = terminal_fd = relay_start(relay, r);
	/* Only now: message_receive_fd() has no room for credentials. */
	if (r >= 0)
		r = negative_errno(setsockopt(sandbox->socket_fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
	for (int stream = 0; r >= 0 && stream < 3; stream++)
		r = message_send_fd(sandbox->socket_fd, isatty(stream) ? terminal_fd : stream);
	return r;
}

/* Returns 1 if the process in the sandbox went away, which is for the caller to explain. */
static int await_ready(struct sandbox *sandbox, struct relay *relay, struct error *err)
{
	struct init_message message;
	int r = send_command(sandbox, relay);

	if (r == -EBADMSG) {
		error_set(err, ERR_SANDBOX_FAILED, "the sandbox cannot make a pseudoterminal");
		return error_hint(err, "close some of its terminals, or run isoctl exec without one");
	}
	if (r == -EPIPE || r == -ECONNRESET)
		return 1;
	if (r < 0)
		return error_set_errno(err, ERR_OUT_OF_RESOURCES, r, "cannot pass the sandbox the command");
	sandbox->command_pid = sandbox_receive(sandbox, &message);
	if (!sandbox->command_pid)
		return 1;
	return message.kind == INIT_READY ? 0 : sandbox_report_failure(sandbox, message, err);
}

static int supervise(struct sandbox *sandbox, struct relay *relay, struct error *err)
{
	_cleanup_close_ int signal_fd = sandbox_watch_signals(sandbox, err);
	int r;

	sandbox->job.relay = relay;
	/* A terminal that is not the controlling one has no foreground to wait for. */
	if (signal_fd >= 0 && sandbox->job.terminal_fd < 0)
		relay_attach(relay);
	r = signal_fd < 0 ? -1 : sandbox_supervise(sandbox, signal_fd, -1, err);
	job_close(&sandbox->job);
	sandbox->job.relay = NULL;
	return r;
}

/* Process 1 closes its socket before the kernel kills the others. */
static bool has_ended(const struct sandbox *sandbox, const struct session *session)
{
	_cleanup_close_ int fd = session_dir_connect_at(session->runtime_dir, session->id, sandbox->socket_name);

	return fd == -ESRCH;
}

/* For the caller, which looks for the cause of a failure. */
static void plan_layout(struct sandbox *sandbox)
{
	_cleanup_error_ struct error ignored = {0};

	layout_plan(sandbox->rules, "", &sandbox->layout, &ignored);
}

int sandbox_enter(struct sandbox *sandbox, const struct session *session, struct error *err)
{
	struct relay storage;
	struct relay *relay = relay_open(&storage, sandbox->socket_fd) ? &storage : NULL;
	int r = await_ready(sandbox, relay, err);
	bool started = r == 0;

	if (started)
		r = supervise(sandbox, relay, err);
	relay_close(&storage);
	if (r < 0)
		plan_layout(sandbox);
	if (r == (started ? 128 + SIGKILL : 1) && has_ended(sandbox, session)) {
		error_set(err, ERR_SESSION_NOT_OPEN, "the sandbox of session %s has ended, so the command was %s",
			  session->id, started ? "killed" : "not started");
		return error_hint(err, "start the session again, with isoctl run or start");
	}
	if (started || r < 0)
		return r;
	error_set(err, ERR_SANDBOX_FAILED, "the sandbox of session %s could not start another process", session->id);
	return error_hint(err, "it may be at its limit of processes or memory; try again, or end the session");
}
