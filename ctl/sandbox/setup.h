/* The start of a sandbox, for sandbox.c, which sees it through to its end. */
#pragma once

#include "sandbox/sandbox.h"

struct sandbox {
	const struct sandbox_command *command;
	struct rules *rules;
	char *bwrap;
	int init_fd;
	int output_fd; /* what bubblewrap, or the child before it, had to say */
	int socket_fd;
	pid_t pid, command_pid;
	bool moved; /* the working directory is outside every grant, so the command starts in /tmp */
};

/* Starts bubblewrap on `view`. With `server_fd`, the child first mounts the view, and sends the connection there. */
int sandbox_spawn(struct sandbox *sandbox, const struct spec *spec, const char *view, int server_fd, struct error *err);
/* After it has ended without the sandbox standing: why. */
int sandbox_explain_failure(const struct sandbox *sandbox, struct error *err);
