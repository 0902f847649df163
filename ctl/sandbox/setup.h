/*
 * Starts bubblewrap for sandbox.c, which supervises it from then on. Private to this folder. The command's environment
 * goes through a descriptor, so it neither affects bubblewrap nor shows in ps.
 */
#pragma once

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
	pid_t pid, command_pid;
	struct job job;
	bool moved; /* the working directory is outside every grant, so the command starts in /tmp */
};

/* Starts bubblewrap on `view`. With `server_fd`, the child first mounts the view, and sends the connection there. */
int sandbox_spawn(struct sandbox *sandbox, const struct spec *spec, const char *view, int server_fd, struct error *err);
/* Sets `err` to the reason why bubblewrap exited before INIT_READY. */
int sandbox_explain_failure(const struct sandbox *sandbox, struct error *err);
