/* Runs one more command in a sandbox, by asking its process 1 to start it. See init-exec.h. */
#pragma once

#include "sandbox/sandbox.h"

/*
 * With the lock of an open session held: connects to its sandbox. `pid`, unless 0, is the process that has made it,
 * and is needed if the view has several. Of `command`, only the arguments and the directory count.
 */
int sandbox_find(const struct session *session, pid_t pid, const struct sandbox_command *command, struct sandbox **ret,
		 struct error *err);
/* Returns the command's status. What it has left running stays in the sandbox. */
int sandbox_enter(struct sandbox *sandbox, const struct session *session, struct error *err);
