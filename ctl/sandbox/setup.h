/*
 * Starts bubblewrap for sandbox.c, which supervises it from then on. Private to this folder. The command's environment
 * goes through a descriptor, so it neither affects bubblewrap nor shows in ps.
 */
#pragma once

#include "sandbox/init-protocol.h"
#include "sandbox/job-control.h"
#include "sandbox/sandbox.h"

struct sandbox {
	const struct sandbox_command *command;
	struct rules *rules;
	struct layout layout;
	struct store *store; /* the caller's */
	char *bwrap;
	int init_fd;
	int output_fd; /* captures stderr of bubblewrap, and of the child before the exec */
	int socket_fd;
	char socket_name[32]; /* in the session's directory, for `isoctl exec`; may be empty */
	pid_t pid, command_pid;
	struct job job;
	bool moved; /* the working directory is outside every grant, so the command starts in /tmp */
};

/* Starts bubblewrap on `view`. With `server_fd`, the child first mounts the view, and sends the connection there. */
int sandbox_spawn(struct sandbox *sandbox, const struct spec *spec, const char *view, int server_fd, struct error *err);
/* Sets `err` to the reason why bubblewrap exited before INIT_READY. */
int sandbox_explain_failure(const struct sandbox *sandbox, struct error *err);
/* Makes the socket by which `isoctl exec` reaches isoview-init. Called while bubblewrap starts, so that none waits. */
int sandbox_listen(struct sandbox *sandbox, const struct session *session, struct error *err);

/* The steps that `run` and `exec` share. This one opens the job, blocks its signals, and returns their signalfd. */
int sandbox_watch_signals(struct sandbox *sandbox, struct error *err);
/* The next message of isoview-init. Returns the sender's pid in our pid namespace, or 0 once the socket is closed. */
pid_t sandbox_receive(const struct sandbox *sandbox, struct init_message *ret);
int sandbox_report_failure(const struct sandbox *sandbox, struct init_message message, struct error *err);
/* After INIT_READY: starts the command, and returns its status. `keeper_fd` may be negative. */
int sandbox_supervise(struct sandbox *sandbox, int signal_fd, int keeper_fd, struct error *err);
