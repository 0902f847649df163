/*
 * The part of isoview-init that starts a command for `isoctl exec`. As a descendant of process 1, the command inherits
 * all that confines the session's own: namespaces, user, capabilities, filter, cgroup and limits. No process with the
 * operator's rights or descriptors ever enters the sandbox.
 */
#pragma once

/* In process 1: forks a process that serves the next connection. */
void exec_accept(int listen_fd);
